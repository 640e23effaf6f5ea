#include "client/steps/terminal.h"

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <tuple>
#include <utility>

#include "common/system/process.h"

namespace allot {
namespace {

constexpr std::chrono::milliseconds background_pause{250};

bool can_be_watched(int fd) {
  const Fd trial{::epoll_create1(EPOLL_CLOEXEC)};
  epoll_event event{.events = EPOLLIN};
  return ::epoll_ctl(trial.get(), EPOLL_CTL_ADD, fd, &event) == 0;
}

bool in_background() {
  const pid_t foreground = ::tcgetpgrp(STDIN_FILENO);
  return foreground > 0 && foreground != ::getpgrp();
}

}  // namespace

steps::Resize window_size() {
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (winsize size{}; ::ioctl(fd, TIOCGWINSZ, &size) == 0) {
      return {.rows = size.ws_row, .columns = size.ws_col};
    }
  }
  return {.rows = 24, .columns = 80};
}

RawTerminal::RawTerminal() {
  if (termios mode{}; ::tcgetattr(STDIN_FILENO, &mode) == 0) {
    before_ = mode;
    ::cfmakeraw(&mode);
    ::tcsetattr(STDIN_FILENO, TCSADRAIN, &mode);
  }
}

RawTerminal::~RawTerminal() {
  if (before_) {
    ::tcsetattr(STDIN_FILENO, TCSANOW, &*before_);
  }
}

bool is_ignored_hangup(int signal) {
  struct sigaction action{};
  return signal == SIGHUP && ::sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

StandardInput::StandardInput(EventLoop& loop) : always_ready_(!can_be_watched(STDIN_FILENO)) {
  if (!always_ready_) {
    watch_ = loop.watch(STDIN_FILENO, [this] { ready_ = true; }, {.read = false});
  }
}

std::optional<std::string> StandardInput::read(Time now) {
  // Another process may share the input, and have taken what was there.
  if (ended_ || !(always_ready_ || (std::exchange(ready_, false) && wait_readable(STDIN_FILENO, Duration{})))) {
    return std::nullopt;
  }
  if (in_background()) {
    paused_until_ = now + background_pause;
    return std::nullopt;
  }
  std::string chunk(steps::chunk_bytes, '\0');
  const ssize_t got = ::read(STDIN_FILENO, chunk.data(), chunk.size());
  if (got < 0 && (errno == EAGAIN || errno == EINTR)) {
    return std::nullopt;
  }
  chunk.resize(static_cast<std::size_t>(std::max<ssize_t>(got, 0)));
  ended_ = chunk.empty();
  return chunk;
}

std::optional<Time> StandardInput::expect(bool wanted, Time now) {
  wanted = wanted && !ended_;
  const bool paused = now < paused_until_;
  watch_.want({.read = wanted && !paused});
  return wanted && (paused || always_ready_) ? std::optional{std::max(now, paused_until_)} : std::nullopt;
}

}  // namespace allot
