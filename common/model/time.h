#pragma once

#include <chrono>
#include <optional>

namespace allot {

using Duration = std::chrono::microseconds;
using Time = std::chrono::sys_time<Duration>;

constexpr double in_seconds(Duration span) { return std::chrono::duration<double>(span).count(); }
constexpr double unix_seconds(Time time) { return in_seconds(time.time_since_epoch()); }
constexpr std::int64_t whole_seconds(Duration span) { return std::chrono::floor<std::chrono::seconds>(span).count(); }

// The earlier of two deadlines.
constexpr std::optional<Time> sooner(std::optional<Time> a, std::optional<Time> b) {
  return !a || (b && *b < *a) ? b : a;
}

}  // namespace allot
