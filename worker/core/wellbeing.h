#pragma once

#include <optional>
#include <string>

#include "worker/protocol/records.h"

namespace allot::worker {

// Whether the node should take jobs. A failed health command drains it until the command passes. Faults in starting
// jobs drain it until a trial run, which goes the whole way that a job does, succeeds.
class Wellbeing {
 public:
  void configure(const Hooks& hooks, Time now);
  void on_checked(std::string complaint, Time now);
  void on_job_ended(const Outcome& outcome, const std::optional<NodeFault>& fault, Time now);
  void on_trial_ended(const Outcome& outcome, const std::optional<NodeFault>& fault, Time now);
  void forgive(Time now);

  // True once for each that falls due.
  bool take_check(Time now);
  bool take_trial(Time now);
  [[nodiscard]] std::optional<Time> wake_at() const;

  // False until a health command that is set has had its first say.
  [[nodiscard]] bool known() const { return complaint_.has_value(); }
  // Empty if it is well.
  [[nodiscard]] std::string fault() const;

 private:
  Hooks hooks_;
  std::optional<std::string> complaint_;
  bool checking_ = false;
  std::optional<Time> check_at_;
  int faults_in_a_row_ = 0;
  std::string drained_for_;
  std::optional<Time> trial_at_;
};

}  // namespace allot::worker
