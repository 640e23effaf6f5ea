#pragma once

#include <map>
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
  void on_submitted(PlannedJob& plan, const api::Response& response);
  // They submit again whatever they had no id for when the backup began.
  void on_restore(const std::vector<PlannedJob>& at_backup);

 private:
  void submit(PlannedJob& plan);
  void record_id(PlannedJob& plan, JobId id);
  void act_on(PlannedJob& plan);
  void cancel(PlannedJob& plan);
  void release(PlannedJob& plan);
  void give_up_stranded(PlannedJob& plan);
  void look_up(const PlannedJob& plan);

  Environment& env_;
  Clients& clients_;
  std::vector<PlannedJob>& plans_;
  const Checker& checker_;
  std::map<JobId, const PlannedJob*> printed_;  // every task's id, also from before a restore
  bool was_restored_ = false;
};

}  // namespace allot::faults
