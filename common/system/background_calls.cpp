#include "common/system/background_calls.h"

#include <sys/eventfd.h>

#include <mutex>
#include <system_error>
#include <thread>

namespace allot {

struct BackgroundCalls::Returned {
  Fd event{::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  std::mutex mutex;
  std::vector<Then> thens;
};

BackgroundCalls::BackgroundCalls(EventLoop& loop, std::size_t most_at_once)
    : most_at_once_(most_at_once),
      returned_(std::make_shared<Returned>()),
      watch_(loop.watch(returned_->event.get(), [fd = returned_->event.get()] {
        eventfd_t count = 0;
        ::eventfd_read(fd, &count);
      })) {}

void BackgroundCalls::start(Call call) {
  waiting_.push_back(std::move(call));
  start_waiting();
}

void BackgroundCalls::finish() {
  if (size() == 0) {
    return;
  }
  std::vector<Then> thens;
  {
    const std::scoped_lock lock{returned_->mutex};
    thens.swap(returned_->thens);
  }
  running_ -= thens.size();
  start_waiting();
  for (const Then& then : thens) {
    then();
  }
}

void BackgroundCalls::start_waiting() {
  for (; !waiting_.empty() && running_ < most_at_once_; waiting_.pop_front(), ++running_) {
    try {
      std::thread{[returned = returned_, call = waiting_.front()] {
        Then then = call();
        const std::scoped_lock lock{returned->mutex};
        returned->thens.push_back(std::move(then));
        ::eventfd_write(returned->event.get(), 1);
      }}.detach();
    } catch (const std::system_error&) {
      return;  // there are no threads to be had until a later finish()
    }
  }
}

}  // namespace allot
