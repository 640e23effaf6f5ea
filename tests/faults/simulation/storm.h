#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <utility>

#include <fmt/core.h>

#include "common/model/time.h"
#include "tests/common/dice.h"

namespace allot::faults {

using namespace std::chrono_literals;

inline constexpr Duration tick = 500ms;

enum class Mishap {
  lost_message,
  repeated_message,
  late_message,
  network_cut,
  master_crash,
  worker_crash,
  supervisor_crash,
  reboot,
  whim,       // a user or an admin interferes
  intrusion,  // someone tries what they may not
};

// The clock and all the chance of one run. Each seed has a climate of its own, in which some mishaps never happen and
// others are frequent: a bug that needs one kind alone would hide in an even mix.
class Storm : public Dice {
 public:
  Storm(std::uint32_t seed, bool narrates) : Dice(seed), narrates_(narrates) {
    for (std::uint32_t& odds : per_ten_thousand_) {
      odds *= one_of(std::array{0U, 0U, 1U, 1U, 2U, 5U});
    }
  }

  [[nodiscard]] Time now() const { return epoch + elapsed_; }
  [[nodiscard]] bool rages() const { return rages_; }
  void begin() { rages_ = true; }
  void end() { rages_ = false; }
  void pass_a_tick() { elapsed_ += tick; }

  bool strikes(Mishap mishap) { return rages_ && below(10'000) < per_ten_thousand_.at(std::to_underlying(mishap)); }
  bool one_in(std::uint32_t count) { return below(count) == 0; }
  Time within(Duration span) { return now() + (tick * below(span / tick)); }

  template <class... Args>
  void narrate(fmt::format_string<Args...> what, Args&&... args) const {
    if (narrates_) {
      fmt::print("{:6.1f} {}\n", in_seconds(elapsed_), fmt::format(what, std::forward<Args>(args)...));
    }
  }

 private:
  static constexpr Time epoch{std::chrono::days{20'000}};

  // For each message, or each tick; in the order of Mishap.
  std::array<std::uint32_t, 10> per_ten_thousand_{150, 200, 150, 25, 100, 80, 10, 12, 250, 150};
  Duration elapsed_{};
  bool rages_ = false;
  bool narrates_;
};

}  // namespace allot::faults
