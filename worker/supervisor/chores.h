#pragma once

#include <deque>
#include <optional>
#include <string>

#include "worker/launch/enclosure.h"
#include "worker/supervisor/errand.h"

namespace allot::worker {

// What the prolog and the epilog are told.
Labels hook_variables(const Enclosure& job);

// What is left to do, one thing after another, once a run's processes have ended.
class Chores {
 public:
  enum class Chore { notes, epilog, scratch };

  // Each is done before those that were added earlier, so a run that fails to start undoes only what it did.
  void add(Chore chore) { left_.push_front(chore); }

  // False if that was another process.
  bool on_exit(pid_t pid, int status) { return errand_ && errand_->on_exit(pid, status); }
  // Returns when it next wants calling, or none once all are done.
  std::optional<Time> advance(Enclosure& job, const Outcome& outcome, Time now);
  // Empty unless the epilog failed.
  [[nodiscard]] const std::string& epilog_complaint() const { return epilog_complaint_; }

 private:
  std::deque<Chore> left_;
  std::optional<Errand> errand_;
  std::string epilog_complaint_;
};

}  // namespace allot::worker
