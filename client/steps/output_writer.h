#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <thread>

#include "common/system/event_loop.h"

namespace allot {

// Writes to stdout and stderr, in order, without holding the loop up. It takes a thread, because those descriptors
// are shared with other processes, and must not be made non-blocking.
class OutputWriter {
 public:
  // Wakes the loop whenever it has written something. Block SIGPIPE first.
  explicit OutputWriter(EventLoop& loop);
  OutputWriter(const OutputWriter&) = delete;
  OutputWriter& operator=(const OutputWriter&) = delete;
  // Abandons what is not yet written.
  ~OutputWriter();

  void print(int fd, std::string bytes);
  [[nodiscard]] std::size_t backlog() const;
  // The errno of the first write that failed, or 0. Whatever follows for that descriptor is dropped.
  [[nodiscard]] int failure() const;

 private:
  struct Queue;

  std::shared_ptr<Queue> queue_;
  EventLoop::Watch watch_;
  std::thread thread_;
};

}  // namespace allot
