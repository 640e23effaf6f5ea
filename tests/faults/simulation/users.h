#pragma once

#include <vector>

#include "tests/faults/simulation/clients.h"

namespace allot::faults {

// Submit until they are answered, act on their jobs while faults are injected, and then undo what holds work up.
class Users {
 public:
  Users(Environment& env, Clients& clients, std::vector<PlannedJob>& plans, const Checker& checker)
      : env_(env), clients_(clients), plans_(plans), checker_(checker) {}

  void run_tick();
  [[nodiscard]] bool are_answered() const;

 private:
  void submit(PlannedJob& plan);
  void on_submitted(PlannedJob& plan, const api::Response& response);
  void act_on(PlannedJob& plan);
  void cancel(PlannedJob& plan);
  void release(PlannedJob& plan);
  void look_up(const PlannedJob& plan);

  Environment& env_;
  Clients& clients_;
  std::vector<PlannedJob>& plans_;
  const Checker& checker_;
};

}  // namespace allot::faults
