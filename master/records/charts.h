#pragma once

#include <vector>

#include "common/protocol/overview.h"
#include "master/store/tables.h"

namespace allot {

// The past as the dashboard draws it. Each span is a ring of so many steps, which overwrites its oldest: the table
// never grows, and nothing is ever deleted from it.
class Charts {
 public:
  static constexpr int steps_in_a_span = 240;
  static constexpr Duration shortest_step = Duration{std::chrono::hours{1}} / steps_in_a_span;

  explicit Charts(Tables& tables) : tables_(tables) {}

  // `sample` is of one instant, and has the waits since the one before.
  void add(const api::Moment& sample);
  // Stages the steps that add() has changed. Until then they are in memory.
  void save();
  [[nodiscard]] api::History read(api::Span span, Time now) const;

 private:
  struct Step {
    api::Span span{};
    api::Moment moment;
  };

  [[nodiscard]] api::Moment step_at(api::Span span, Time start) const;

  Tables& tables_;
  std::vector<Step> unsaved_;
};

}  // namespace allot
