#pragma once

#include <termios.h>

#include <csignal>
#include <optional>
#include <string>

#include "common/steps/messages.h"
#include "common/system/event_loop.h"

// This process's side of a step: its input, terminal and signals.
namespace allot {

// 24 by 80 without a terminal.
steps::Resize window_size();

// While it lives, every key goes to the reader of standard input, if that is a terminal.
class RawTerminal {
 public:
  RawTerminal();
  RawTerminal(const RawTerminal&) = delete;
  RawTerminal& operator=(const RawTerminal&) = delete;
  ~RawTerminal();

 private:
  std::optional<termios> before_;
};

// As under nohup. A SignalWatch hears such a signal all the same.
bool is_ignored_hangup(int signal);

// Standard input, read only when that will neither block nor stop a process in the background.
class StandardInput {
 public:
  explicit StandardInput(EventLoop& loop);
  StandardInput(const StandardInput&) = delete;
  StandardInput& operator=(const StandardInput&) = delete;

  // A chunk, if one is ready. An empty one is the end, and comes once.
  std::optional<std::string> read(Time now);
  // Call it before each wait of the loop. Returns when it next wants reading.
  std::optional<Time> expect(bool wanted, Time now);

 private:
  bool always_ready_;  // a file, which epoll refuses
  bool ready_ = false;
  bool ended_ = false;
  Time paused_until_;
  EventLoop::Watch watch_;
};

}  // namespace allot
