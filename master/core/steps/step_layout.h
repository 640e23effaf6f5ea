#pragma once

#include <vector>

#include "common/model/error.h"
#include "common/model/run.h"
#include "master/core/steps/step_load.h"

namespace allot {

// Gives a step its nodes, the least busy first, and its part of what the run has on each. Tasks follow the job's own
// layout as far as that goes, and are otherwise spread evenly. With no loads, an error says why it can never run.
Result<std::vector<StepShare>> lay_out_step(const Run& run, const StepRequest& request, const StepLoads& loads);

}  // namespace allot
