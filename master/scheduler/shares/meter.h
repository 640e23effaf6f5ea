#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

#include "common/model/time.h"

namespace allot::scheduling {

class Decay {
 public:
  // Zero: nothing decays.
  explicit Decay(Duration half_life)
      : per_second_(half_life > Duration{} ? std::numbers::ln2 / in_seconds(half_life) : 0) {}

  // Of one cpu second that was used `age` ago.
  [[nodiscard]] double left_after(Duration age) const { return std::exp(-per_second_ * seconds_in(age)); }
  // Of one cpu that has been in use for the last `span`.
  [[nodiscard]] double accrued_over(Duration span) const {
    return per_second_ == 0 ? seconds_in(span) : -std::expm1(-per_second_ * seconds_in(span)) / per_second_;
  }

 private:
  // A clock that steps back neither earns nor costs anything.
  static double seconds_in(Duration span) { return std::max(in_seconds(span), 0.0); }

  double per_second_;
};

// Decayed usage that grows at a steady rate between events, so that nothing has to tick.
struct Meter {
  double usage = 0;  // weighted cpu seconds
  double rate = 0;   // weighted cpus in use
  Time as_of;

  [[nodiscard]] double usage_at(Time now, const Decay& decay) const {
    if (now == as_of) {
      return usage;
    }
    return usage * decay.left_after(now - as_of) + rate * decay.accrued_over(now - as_of);
  }

  void add(double more_usage, double more_rate, Time now, const Decay& decay) {
    constexpr double rounding = 1e-6;
    usage = std::max(usage_at(now, decay) + more_usage, 0.0);
    rate = rate + more_rate < rounding ? 0 : rate + more_rate;
    as_of = now;
  }
};

}  // namespace allot::scheduling
