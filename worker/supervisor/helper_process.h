#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>

#include "worker/host/hook.h"

namespace allot::worker {

// Work before or after a job that may block, and so has a process of its own. The supervisor reaps it.
class HelperProcess {
 public:
  static HelperProcess hook(std::string title, const std::string& command, const Labels& variables, Duration timeout,
                            Time now);
  // Runs `work` in a copy of this process. `failure` is the failure if it returns false or takes too long.
  static HelperProcess forked(std::string failure, const std::function<bool()>& work, Duration timeout, Time now);

  // False if that was another process.
  bool on_exit(pid_t pid, int status);
  // Kills it, once it is overdue.
  void advance(Time now);
  void abandon();

  [[nodiscard]] bool over() const { return pid_ == 0; }
  [[nodiscard]] Time deadline() const { return deadline_; }
  // Empty if it went well.
  [[nodiscard]] const std::string& failure() const { return failure_; }

 private:
  HelperProcess(Duration timeout, Time now) : timeout_(timeout), deadline_(now + timeout) {}

  pid_t pid_ = 0;
  Duration timeout_;
  Time deadline_;
  std::optional<Hook> hook_;
  std::string failure_;
};

}  // namespace allot::worker
