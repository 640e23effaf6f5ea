#pragma once

#include <span>
#include <string>
#include <vector>

#include "client/library/steps.h"

namespace allot {

// Takes those that name a step out of `operands`.
std::vector<StepRef> take_step_refs(std::vector<std::string>& operands);

// Each word may be a list: "12,13_[1,5]". Errors are Fault::usage.
Result<std::vector<JobRef>> parse_job_refs(std::span<const std::string> lists);
// The same, but there must be one.
Result<std::vector<JobRef>> required_job_refs(std::span<const std::string> lists);

}  // namespace allot
