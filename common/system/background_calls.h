#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "common/system/event_loop.h"

namespace allot {

// Makes calls that may hang, each in a thread of its own, and wakes the loop when one has returned. Nothing ever waits
// for such a thread, so a call must own all that it uses.
class BackgroundCalls {
 public:
  // What is left to do, with the call's result, in the loop's thread.
  using Then = std::function<void()>;
  using Call = std::function<Then()>;

  // Calls beyond `most_at_once` wait their turn.
  BackgroundCalls(EventLoop& loop, std::size_t most_at_once);

  void start(Call call);
  // Does what is left of the calls that have returned.
  void finish();
  // Those that have not been finished.
  [[nodiscard]] std::size_t size() const { return running_ + waiting_.size(); }

 private:
  struct Returned;

  void start_waiting();

  std::size_t most_at_once_;
  std::size_t running_ = 0;
  std::deque<Call> waiting_;
  std::shared_ptr<Returned> returned_;
  EventLoop::Watch watch_;
};

}  // namespace allot
