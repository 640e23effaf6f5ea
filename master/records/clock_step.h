#pragma once

#include "master/records/records.h"

namespace allot {

// More than a leap second.
inline constexpr Duration least_clock_step = std::chrono::milliseconds{1500};

// Stores the clock, and carries over a step that it has made since it was last stored. True if it had made one.
bool follow_clock(Tables& tables, const StoredClock& clock);

// For when the host's clock has been set by `step`. Moves the stored times that stand for spans, so that no run is
// charged for the step and nothing expires by it. What users gave as a time of day stays, and so does the history.
void carry_over_clock_step(Tables& tables, Duration step);

}  // namespace allot
