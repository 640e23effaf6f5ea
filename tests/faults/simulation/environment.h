#pragma once

#include <array>
#include <chrono>
#include <cstdint>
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
  user_action,        // a user or an admin interferes
  forbidden_request,  // someone tries what they may not
};

// The clock and all the chance of one run. Each seed has a climate of its own, in which some mishaps never happen and
// others are frequent: a bug that needs one kind alone would hide in an even mix.
class Environment : public SeededRandom {
 public:
  Environment(std::uint32_t seed, bool traces) : SeededRandom(seed), traces_(traces) {
    for (std::uint32_t& odds : per_ten_thousand_) {
      odds *= one_of(std::array{0U, 0U, 1U, 1U, 2U, 5U});
    }
  }

  [[nodiscard]] Time now() const { return epoch + elapsed_; }
  [[nodiscard]] bool injects_faults() const { return injects_faults_; }
  void start_faults() { injects_faults_ = true; }
  void stop_faults() { injects_faults_ = false; }
  void advance_clock() { elapsed_ += tick; }

  bool happens(Incident incident) {
    return injects_faults_ && below(10'000) < per_ten_thousand_.at(std::to_underlying(incident));
  }
  bool one_in(std::uint32_t count) { return below(count) == 0; }
  Time within(Duration span) { return now() + (tick * below(span / tick)); }

  template <class... Args>
  void trace(fmt::format_string<Args...> what, Args&&... args) const {
    if (traces_) {
      fmt::print("{:6.1f} {}\n", in_seconds(elapsed_), fmt::format(what, std::forward<Args>(args)...));
    }
  }

 private:
  static constexpr Time epoch{std::chrono::days{20'000}};

  // For each message, or each tick; in the order of Incident.
  std::array<std::uint32_t, 10> per_ten_thousand_{150, 200, 150, 25, 100, 80, 10, 12, 250, 150};
  Duration elapsed_{};
  bool injects_faults_ = false;
  bool traces_;
};

}  // namespace allot::faults
