#pragma once

#include <array>
#include <functional>

#include "common/system/event_loop.h"
#include "common/system/fd.h"

namespace allot::gateway {

// Moves bytes both ways between two sockets, inside the kernel. A slow reader holds up only its own writer.
class Splice {
 public:
  // `on_end` is called when both directions have ended, and must not drop this.
  Splice(EventLoop& loop, std::array<Fd, 2> sockets, std::function<void()> on_end);
  Splice(const Splice&) = delete;
  Splice& operator=(const Splice&) = delete;

 private:
  // With the direction that begins there.
  struct End {
    Fd socket;
    EventLoop::Watch watch;
    Pipe pipe;
    std::size_t in_pipe = 0;
    std::size_t moved = 0;
    bool ended = false;
  };

  void advance();
  static void move(End& from, End& to);

  std::array<End, 2> ends_;
  std::function<void()> on_end_;
};

}  // namespace allot::gateway
