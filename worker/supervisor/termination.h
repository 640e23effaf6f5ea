#pragma once

#include <optional>

#include "worker/job/confinement.h"

namespace allot::worker {

// Ends every process that descends from the supervisor: SIGTERM, a grace period, SIGKILL.
class Termination {
 public:
  void begin(Time terminate_at, Duration grace);
  void kill_at(Time time) { kill_at_ = time; }
  [[nodiscard]] Time kill_time() const { return kill_at_; }

  // Returns when it next wants calling. None once no process is left, or it has given up on those that are.
  std::optional<Time> advance(const Confinement& confinement, Time now);
  [[nodiscard]] bool has_given_up() const { return given_up_; }

 private:
  std::optional<Time> terminate_at_;
  Time kill_at_;
  bool given_up_ = false;
};

}  // namespace allot::worker
