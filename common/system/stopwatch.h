#pragma once

#include <chrono>

#include "common/model/time.h"

namespace allot {

// Unmoved by changes to the wall clock.
class Stopwatch {
 public:
  [[nodiscard]] Duration elapsed() const { return std::chrono::floor<Duration>(Clock::now() - start_); }
  // The same, and it starts again.
  Duration lap() {
    const Duration span = elapsed();
    start_ += span;
    return span;
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

}  // namespace allot
