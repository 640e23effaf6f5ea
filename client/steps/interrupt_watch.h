#pragma once

#include <atomic>
#include <csignal>
#include <functional>
#include <thread>

namespace allot {

// While it lives, a signal that would end this process runs `last_act` first, in a thread of its own. For a wait that
// blocks, and so has no event loop.
class InterruptWatch {
 public:
  explicit InterruptWatch(std::function<void()> last_act);
  InterruptWatch(const InterruptWatch&) = delete;
  InterruptWatch& operator=(const InterruptWatch&) = delete;
  ~InterruptWatch();

 private:
  sigset_t watched_{};
  sigset_t mask_before_{};
  std::atomic<bool> is_over_ = false;
  std::thread thread_;
};

}  // namespace allot
