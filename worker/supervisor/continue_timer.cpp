#include "worker/supervisor/continue_timer.h"

#include <algorithm>
#include <csignal>
#include <utility>

#include "common/system/host.h"

namespace allot::worker {

ContinueTimer::ContinueTimer() {
  sigevent event{.sigev_signo = SIGCONT, .sigev_notify = SIGEV_SIGNAL};
  if (timer_t timer{}; ::timer_create(CLOCK_BOOTTIME, &event, &timer) == 0) {
    timer_ = timer;
  }
}

ContinueTimer::~ContinueTimer() {
  if (timer_) {
    ::timer_delete(*timer_);
  }
}

void ContinueTimer::set(std::optional<Time> from) {
  if (!timer_ || std::exchange(from_, from) == from) {
    return;
  }
  itimerspec setting{};
  if (from) {
    const auto left = std::chrono::ceil<std::chrono::seconds>(*from - wall_clock());
    setting = {.it_interval = {.tv_sec = 1}, .it_value = {.tv_sec = std::max<std::int64_t>(left.count(), 1)}};
  }
  ::timer_settime(*timer_, 0, &setting, nullptr);
}

}  // namespace allot::worker
