#pragma once

#include <csignal>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <unordered_map>

#include "common/model/time.h"
#include "common/system/fd.h"
#include "common/system/signal_mask.h"

namespace allot {

struct Interest {
  bool read = true;
  bool write = false;

  bool operator==(const Interest&) const = default;
};

// epoll, level-triggered, for one thread. It has no timers: a core says when it wants waking, and its daemon passes
// that to wait(). A handler may add and drop watches, its own too.
class EventLoop {
 public:
  // Must not outlive its loop or its descriptor.
  class Watch {
   public:
    Watch() = default;
    Watch(Watch&& other) noexcept { *this = std::move(other); }
    Watch& operator=(Watch&& other) noexcept;
    ~Watch();

    // With no interest at all, not even a hang-up calls the handler.
    void want(Interest interest);

   private:
    friend EventLoop;
    void cancel() noexcept;

    EventLoop* loop_ = nullptr;
    std::uint64_t key_ = 0;
    int fd_ = -1;
    Interest interest_{.read = false};
  };

  EventLoop();

  // Not for regular files, which epoll refuses.
  [[nodiscard]] Watch watch(int fd, std::function<void()> on_ready, Interest interest = {});
  // Calls the handlers of what is ready, waiting for the first at most until the deadline.
  void wait(std::optional<Time> deadline = std::nullopt);

 private:
  Fd epoll_;
  std::uint64_t last_key_ = 0;
  std::unordered_map<std::uint64_t, std::shared_ptr<std::function<void()>>> handlers_;
};

// Calls a function from the loop at every interval, whatever is done to the clock.
class Ticker {
 public:
  Ticker(EventLoop& loop, Duration interval, std::function<void()> on_tick);

 private:
  Fd timer_;
  EventLoop::Watch watch_;
};

// A signal that goes to every process of a job says so, or one that passes signals on would have it arrive twice.
void signal_with_the_rest(pid_t pid, int signal);

// Blocks the signals and takes them through the loop. Make it before any thread.
class SignalWatch {
 public:
  SignalWatch(EventLoop& loop, std::initializer_list<int> signals, std::function<void(int)> on_signal);
  SignalWatch(const SignalWatch&) = delete;
  SignalWatch& operator=(const SignalWatch&) = delete;

  // Of the signal that is being handled: whether it came by signal_with_the_rest().
  [[nodiscard]] bool reached_the_rest() const { return reached_the_rest_; }

 private:
  Fd fd_;
  EventLoop::Watch watch_;
  bool reached_the_rest_ = false;
};

}  // namespace allot
