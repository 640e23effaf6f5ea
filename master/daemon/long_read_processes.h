#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "common/system/event_loop.h"
#include "common/system/process.h"
#include "master/core/effects/outbox.h"

namespace allot {

// Runs each long read in a copy of the master's process. Those that are dropped are killed, and are not reported.
class LongReadProcesses {
 public:
  using OnDone = std::function<void(std::uint64_t id, Result<std::string> frame)>;

  LongReadProcesses(EventLoop& loop, OnDone on_done) : loop_(loop), on_done_(std::move(on_done)) {}

  void start(const LongRead& read);
  void stop(std::uint64_t id);

 private:
  struct Copy {
    Process process;
    Fd output;
    EventLoop::Watch watch;
  };

  Result<> try_to_start(const LongRead& read);
  void reap(std::uint64_t id);

  EventLoop& loop_;
  OnDone on_done_;
  std::map<std::uint64_t, Copy> copies_;
};

}  // namespace allot
