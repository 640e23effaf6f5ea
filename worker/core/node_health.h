#pragma once

#include <optional>
#include <string>

#include "worker/protocol/records.h"

namespace allot::worker {

// Whether the node should take jobs. A failed health command drains it until the command passes. Faults in starting
// jobs drain it until a trial job succeeds.
class NodeHealth {
 public:
  void configure(const Hooks& hooks, Time now);
  void on_checked(std::string failure, Time now);
  void on_job_ended(const Outcome& outcome, const std::optional<NodeFault>& fault, Time now);
  void on_trial_ended(const Outcome& outcome, const std::optional<NodeFault>& fault, Time now);
  void reset(Time now);

  // True once for each that falls due.
  bool take_check(Time now);
  bool take_trial(Time now);
  [[nodiscard]] std::optional<Time> wake_at() const;

  // False until a health command that is set has finished once.
  [[nodiscard]] bool known() const { return failure_.has_value(); }
  // Empty if it is healthy.
  [[nodiscard]] std::string fault() const;

 private:
  Hooks hooks_;
  std::optional<std::string> failure_;
  bool checking_ = false;
  std::optional<Time> check_at_;
  int faults_in_a_row_ = 0;
  std::string drained_for_;
  std::optional<Time> trial_at_;
};

}  // namespace allot::worker
