#pragma once

#include <optional>
#include <unordered_set>

#include "worker/launch/confinement.h"

namespace allot::worker {

// Ends every process that descends from the supervisor: SIGTERM, a grace period, SIGKILL. And then the job's logins.
class Termination {
 public:
  void begin(Time terminate_at, Duration grace);
  // Again, for processes that were forked during or after the last SIGTERM. None gets it twice.
  void terminate_at(Time time) { terminate_at_ = sooner(terminate_at_, time); }
  void kill_at(Time time) { kill_at_ = time; }
  [[nodiscard]] Time kill_time() const { return kill_at_; }

  // Returns when it next wants calling. None once no process is left, or it has given up on those that are.
  std::optional<Time> advance(const Confinement& confinement, Time now);
  [[nodiscard]] bool has_given_up() const { return given_up_; }

 private:
  void terminate_the_rest(const Confinement& confinement);

  std::unordered_set<pid_t> terminated_;
  std::optional<Time> terminate_at_;
  Time kill_at_;
  bool given_up_ = false;
};

}  // namespace allot::worker
