#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/model/error.h"
#include "common/model/run.h"
#include "common/model/step.h"

namespace allot {

// Spreads a step's tasks over a run's nodes, around the cpus that are `taken`. Tasks follow the job's own layout as
// far as that goes, and are otherwise spread evenly.
Result<std::vector<StepShare>> lay_out_step(const Run& run, const StepRequest& request,
                                            const std::map<std::string, Cpus>& taken);

}  // namespace allot
