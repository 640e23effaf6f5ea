#pragma once

#include <cstddef>
#include <functional>
#include <list>
#include <optional>
#include <string>
#include <string_view>

#include "common/system/event_loop.h"
#include "common/system/process.h"

namespace allot {

// For a child's input or output, where a pipe could fill and block either side.
Result<Fd> memory_file(std::string_view contents);

// A program that a daemon runs without waiting for it.
struct BackgroundCommand {
  Spawn spawn;
  // Given, it is the program's standard input, and what the program prints is kept for on_end. Otherwise the program
  // gets spawn.descriptors.
  std::optional<std::string> input;
  std::optional<Duration> timeout;
  std::string name;  // in errors; empty: the program's
  // What it printed; or, unless it exited with 0, an error that quotes that. It may start other commands.
  std::function<void(Result<std::string>)> on_end;
};

// Owns background commands until they end. Those that are dropped are killed, with their process groups, and are not
// reported.
class Children {
 public:
  explicit Children(EventLoop& loop) : loop_(loop) {}
  Children(const Children&) = delete;
  Children& operator=(const Children&) = delete;
  ~Children() { clear(); }

  Result<> start(BackgroundCommand command);
  [[nodiscard]] std::size_t size() const { return running_.size(); }
  void clear();

 private:
  struct Child {
    Process process;
    std::string name;
    Fd output;
    Fd timer;
    std::function<void(Result<std::string>)> on_end;
    EventLoop::Watch end_watch;
    EventLoop::Watch timer_watch;
  };
  using Place = std::list<Child>::iterator;

  void reap(Place child);
  void finish(Place child, Result<std::string> outcome);

  EventLoop& loop_;
  std::list<Child> running_;
};

}  // namespace allot
