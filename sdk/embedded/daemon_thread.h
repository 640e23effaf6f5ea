#pragma once

#include <functional>
#include <string>
#include <thread>

#include "common/system/daemon.h"

namespace allot {

// A daemon in a thread of its own, which takes no signals and logs to a file. It is stopped when this is dropped.
class DaemonThread {
 public:
  using Body = std::function<Result<>(ServiceControl&)>;

  // Returns when the daemon is ready, and throws Failure if it does not get there.
  DaemonThread(const std::string& title, const std::string& log_file, Body body);

 private:
  std::jthread thread_;
  Fd keep_running_;  // closes before the thread is joined
};

}  // namespace allot
