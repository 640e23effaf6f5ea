#pragma once

#include <deque>
#include <optional>
#include <string>

#include "worker/launch/job_environment.h"
#include "worker/supervisor/helper_process.h"

namespace allot::worker {

// What the prolog and the epilog are told.
Labels hook_variables(const JobEnvironment& job);

// What is left to do, one thing after another, once a run's processes have ended.
class Cleanup {
 public:
  enum class Action { notes, containers, epilog, scratch };

  // Each is done before those that were added earlier, so a run that fails to start undoes only what it did.
  void add(Action action) { left_.push_front(action); }

  // False if that was another process.
  bool on_exit(pid_t pid, int status) { return helper_ && helper_->on_exit(pid, status); }
  // Returns when it next wants calling, or none once all are done.
  std::optional<Time> advance(JobEnvironment& job, const Outcome& outcome, Time now);
  // Empty unless the epilog failed.
  [[nodiscard]] const std::string& epilog_failure() const { return epilog_failure_; }

 private:
  std::deque<Action> left_;
  std::optional<HelperProcess> helper_;
  std::string epilog_failure_;
};

}  // namespace allot::worker
