#include "client/steps/interrupt_watch.h"

#include <pthread.h>

#include <utility>

namespace allot {
namespace {

// Wakes the thread. By default it is ignored, so one from elsewhere is not missed.
constexpr int wake_up = SIGURG;

}  // namespace

InterruptWatch::InterruptWatch(std::function<void()> last_act) {
  ::sigemptyset(&watched_);
  ::sigaddset(&watched_, wake_up);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    if (struct sigaction action = {}; ::sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_DFL) {
      ::sigaddset(&watched_, signal);
    }
  }
  ::pthread_sigmask(SIG_BLOCK, &watched_, &mask_before_);
  thread_ = std::thread{[this, act = std::move(last_act)] {
    int signal = wake_up;
    while (signal == wake_up && !is_over_) {
      ::sigwait(&watched_, &signal);
    }
    if (signal != wake_up) {
      // From here on a second signal ends the process at once, should the act hang.
      ::pthread_sigmask(SIG_UNBLOCK, &watched_, nullptr);
      act();
      std::raise(signal);
    }
  }};
}

InterruptWatch::~InterruptWatch() {
  is_over_ = true;
  ::pthread_kill(thread_.native_handle(), wake_up);
  thread_.join();
  ::pthread_sigmask(SIG_SETMASK, &mask_before_, nullptr);
}

}  // namespace allot
