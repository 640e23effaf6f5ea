#pragma once

#include <vector>

#include "client/library/steps.h"

// Steps, for `allot status`.
namespace allot {

// Those of the query's jobs, and those that are named. Returns the named ones that do not exist.
Result<std::vector<StepRef>> print_steps(Client& client, const api::ListJobs& query, const std::vector<StepRef>& named,
                                         bool as_json);

// "1 running, 7 completed"; empty if the task has started none.
Result<std::string> describe_steps(Client& client, const TaskRow& row);

}  // namespace allot
