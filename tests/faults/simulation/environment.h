#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <utility>

#include <fmt/core.h>

#include "common/model/time.h"
#include "tests/common/seeded_random.h"

namespace allot::faults {

using namespace std::chrono_literals;

inline constexpr Duration tick = 500ms;

enum class Incident {
  lost_message,
  repeated_message,
  late_message,
  network_cut,
  master_crash,
  worker_crash,
  supervisor_crash,
  reboot,
  user_action,  // or an admin's
  forbidden_request,
};

enum class Masters { one, two };

// What a seed has besides batch jobs on the cluster's own nodes.
struct Features {
  bool steps = false;  // and allocations
  bool overflow = false;
  std::optional<Duration> keep_finished;
  bool restore = false;
  bool fence = false;
  bool requeue_on_silence = false;  // for the whole site
  bool suspension = false;          // of spare jobs, and by hand
  bool bookings = false;            // for amy
  bool standby = false;
};

// How often each case came up, over all seeds.
using Coverage = std::map<std::string_view, std::uint64_t>;

// The clock, the random choices and the trace of one seed. Each seed has its own rates, so that some incidents never
// happen and others are frequent: a bug that needs one kind alone would hide in an even mix.
class Environment : public SeededRandom {
 public:
  static constexpr Time epoch{std::chrono::days{20'000}};

  Environment(std::uint32_t seed, Masters masters, Coverage& coverage, bool traces)
      : SeededRandom(seed), coverage_(coverage), traces_(traces) {
    for (std::uint32_t& odds : per_ten_thousand_) {
      odds *= one_of(std::array{0U, 0U, 1U, 1U, 2U, 5U});
    }
    features_ = {.steps = one_in(3), .overflow = one_in(4)};
    if (one_in(4)) {
      features_.keep_finished = one_of(std::array<Duration, 3>{10s, 25s, 60s});
    }
    // A restore brings revoked keys back, so the promise about overflow workers does not hold across one.
    features_.restore = !features_.overflow && one_in(3);
    features_.steps = features_.steps || (features_.restore && one_in(3));
    features_.fence = one_in(3);
    features_.requeue_on_silence = one_in(6);
    features_.suspension = seed % 3 == 1;
    features_.bookings = seed % 4 == 2 && !features_.restore;  // which would lose some
    if (masters == Masters::two) {
      features_.standby = true;
      features_.overflow = features_.restore = false;
      features_.keep_finished.reset();
    }
  }

  [[nodiscard]] const Features& features() const { return features_; }
  [[nodiscard]] Time now() const { return epoch + elapsed_; }
  [[nodiscard]] bool injects_faults() const { return injects_faults_; }
  void start_faults() { injects_faults_ = true; }
  void stop_faults() { injects_faults_ = false; }
  void advance_clock() { elapsed_ += tick; }

  [[nodiscard]] bool can_happen(Incident incident) const { return rate_of(incident) > 0; }
  bool happens(Incident incident) { return injects_faults_ && below(10'000) < rate_of(incident); }
  bool one_in(std::uint32_t count) { return below(count) == 0; }
  Time within(Duration span) { return now() + (tick * below(span / tick)); }

  // `covered` is a literal, and is listed in promises_test.cpp.
  void count(std::string_view covered) const { ++coverage_[covered]; }

  template <class... Args>
  void trace(fmt::format_string<Args...> what, Args&&... args) const {
    if (traces_) {
      fmt::print("{:6.1f} {}\n", in_seconds(elapsed_), fmt::format(what, std::forward<Args>(args)...));
    }
  }

 private:
  [[nodiscard]] std::uint32_t rate_of(Incident incident) const {
    return per_ten_thousand_.at(std::to_underlying(incident));
  }

  // For each message, or each tick; in the order of Incident.
  std::array<std::uint32_t, 10> per_ten_thousand_{150, 200, 150, 25, 100, 80, 10, 12, 250, 150};
  Features features_;
  Coverage& coverage_;
  Duration elapsed_{};
  bool injects_faults_ = false;
  bool traces_;
};

}  // namespace allot::faults
