#pragma once

#include <ctime>
#include <optional>

#include "common/model/time.h"

namespace allot::worker {

// Has the kernel send this process SIGCONT, so that being stopped cannot keep it from its work.
class ContinueTimer {
 public:
  ContinueTimer();
  ContinueTimer(const ContinueTimer&) = delete;
  ContinueTimer& operator=(const ContinueTimer&) = delete;
  ~ContinueTimer();

  // At that time, and every second after it. None: not at all.
  void set(std::optional<Time> from);

 private:
  std::optional<timer_t> timer_;
  std::optional<Time> from_;
};

}  // namespace allot::worker
