#pragma once

#include <algorithm>
#include <cstdint>

#include "master/records/stored.h"

namespace allot {

// For a run whose count of steps was lost, or is a backup's. A new step must not take an old one's number, since its
// supervisors would take it for that step. Only the clock keeps one such loss apart from the next.
inline void skip_used_step_numbers(StoredRun& stored, Time now) {
  constexpr std::int64_t least = 1'000'000;
  constexpr std::int64_t most = 4'000'000'000;
  constexpr Duration time_per_step = std::chrono::milliseconds{10};
  const std::int64_t by_the_clock = std::clamp(least + ((now - stored.run.started) / time_per_step), least, most);
  stored.steps_opened = std::max(stored.steps_opened, static_cast<std::uint32_t>(by_the_clock));
}

}  // namespace allot
