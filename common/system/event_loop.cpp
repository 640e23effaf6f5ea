#include "common/system/event_loop.h"

#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <span>

#include "common/system/host.h"

namespace allot {
namespace {

constexpr Interest no_interest{.read = false, .write = false};

int milliseconds_until(std::optional<Time> deadline) {
  if (!deadline) {
    return -1;
  }
  // epoll does not count the time for which the host is suspended, so a long wait is taken in pieces.
  constexpr Duration longest = std::chrono::minutes{1};
  const Time now = wall_clock();
  return static_cast<int>(
      std::chrono::ceil<std::chrono::milliseconds>(std::clamp(*deadline, now, now + longest) - now).count());
}

}  // namespace

EventLoop::Watch& EventLoop::Watch::operator=(Watch&& other) noexcept {
  std::swap(loop_, other.loop_);
  std::swap(key_, other.key_);
  std::swap(fd_, other.fd_);
  std::swap(interest_, other.interest_);
  other.cancel();
  return *this;
}

EventLoop::Watch::~Watch() { cancel(); }

void EventLoop::Watch::cancel() noexcept {
  if (loop_ != nullptr) {
    want(no_interest);
    std::exchange(loop_, nullptr)->handlers_.erase(key_);
  }
}

void EventLoop::Watch::want(Interest interest) {
  if (loop_ == nullptr || interest == interest_) {
    return;
  }
  epoll_event event{.events = (interest.read ? EPOLLIN : 0U) | (interest.write ? EPOLLOUT : 0U), .data = {.u64 = key_}};
  if (interest == no_interest) {
    ::epoll_ctl(loop_->epoll_.get(), EPOLL_CTL_DEL, fd_, nullptr);
  } else {
    const int change = interest_ == no_interest ? EPOLL_CTL_ADD : EPOLL_CTL_MOD;
    invariant(::epoll_ctl(loop_->epoll_.get(), change, fd_, &event) == 0, "epoll refused a descriptor");
  }
  interest_ = interest;
}

EventLoop::EventLoop() : epoll_(::epoll_create1(EPOLL_CLOEXEC)) { invariant(bool{epoll_}, "epoll_create1 failed"); }

EventLoop::Watch EventLoop::watch(int fd, std::function<void()> on_ready, Interest interest) {
  Watch made;
  made.loop_ = this;
  made.key_ = ++last_key_;
  made.fd_ = fd;
  handlers_.emplace(made.key_, std::make_shared<std::function<void()>>(std::move(on_ready)));
  made.want(interest);
  return made;
}

void EventLoop::wait(std::optional<Time> deadline) {
  std::array<epoll_event, 128> events;
  const int ready = ::epoll_wait(epoll_.get(), events.data(), events.size(), milliseconds_until(deadline));
  for (const epoll_event& event : std::span{events}.first(static_cast<std::size_t>(std::max(ready, 0)))) {
    const std::uint64_t key = event.data.u64;
    if (const auto found = handlers_.find(key); found != handlers_.end()) {
      const auto kept_alive = found->second;
      (*kept_alive)();
    }
  }
}

Ticker::Ticker(EventLoop& loop, Duration interval, std::function<void()> on_tick)
    : timer_(::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK)) {
  const timespec period{.tv_sec = whole_seconds(interval),
                        .tv_nsec = std::chrono::nanoseconds{interval % std::chrono::seconds{1}}.count()};
  const itimerspec setting{.it_interval = period, .it_value = period};
  ::timerfd_settime(timer_.get(), 0, &setting, nullptr);
  watch_ = loop.watch(timer_.get(), [fd = timer_.get(), on_tick = std::move(on_tick)] {
    if (std::uint64_t ticks = 0; ::read(fd, &ticks, sizeof ticks) > 0) {
      on_tick();
    }
  });
}

constexpr int sent_to_all = 0x616c6c;

void signal_with_the_rest(pid_t pid, int signal) {
  // Its receiver may have used up its quota of queued signals.
  if (::sigqueue(pid, signal, {.sival_int = sent_to_all}) != 0 && errno == EAGAIN) {
    ::kill(pid, signal);
  }
}

SignalWatch::SignalWatch(EventLoop& loop, std::initializer_list<int> signals, std::function<void(int)> on_signal) {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : signals) {
    sigaddset(&set, signal);
  }
  ::pthread_sigmask(SIG_BLOCK, &set, nullptr);
  fd_.reset(::signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK));
  watch_ = loop.watch(fd_.get(), [this, on_signal = std::move(on_signal)] {
    signalfd_siginfo info{};
    if (::read(fd_.get(), &info, sizeof info) == sizeof info) {
      reached_the_rest_ = info.ssi_code == SI_QUEUE && info.ssi_int == sent_to_all;
      on_signal(static_cast<int>(info.ssi_signo));
    }
  });
}

}  // namespace allot
