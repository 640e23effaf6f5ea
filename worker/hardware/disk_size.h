#pragma once

#include <future>
#include <string>

#include "common/model/resources.h"

namespace allot::worker {

// The size of a directory's file system, asked in a thread, since a mount may hang.
class DiskSize {
 public:
  // Waits a moment at most. Without an answer it is the last one, or else zero.
  Megabytes of(const std::string& directory);
  // True once, when an answer has come that of() did not wait for.
  bool take_late_answer();

 private:
  bool take_answer(std::chrono::milliseconds timeout);

  std::string directory_;
  std::future<Megabytes> answer_;
  Megabytes size_;
  bool is_late_ = false;  // of() has yet to return it
};

}  // namespace allot::worker
