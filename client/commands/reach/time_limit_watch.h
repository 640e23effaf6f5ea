#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "client/steps/foreground.h"

namespace allot {

// While it lives, it warns on stderr before a running task reaches its time limit, and again if that is extended. It
// has a thread and a connection of its own, and so warns also while the master is away.
class TimeLimitWatch {
 public:
  explicit TimeLimitWatch(ListedTask task);
  TimeLimitWatch(const TimeLimitWatch&) = delete;
  TimeLimitWatch& operator=(const TimeLimitWatch&) = delete;
  ~TimeLimitWatch();

 private:
  void watch(ListedTask task);
  // False once it is being dropped.
  bool pause(Duration span);

  std::mutex mutex_;
  std::condition_variable changed_;
  bool is_over_ = false;
  std::thread thread_;
};

}  // namespace allot
