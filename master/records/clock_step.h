#pragma once

#include "master/records/records.h"

namespace allot {

// For when the host's clock has been set by `step`. Moves the stored times that stand for spans, so that no run is
// charged for the step and nothing expires by it. What users gave as a time of day stays, and so does the history.
void carry_over_clock_step(Tables& tables, Duration step);

}  // namespace allot
