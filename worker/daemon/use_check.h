#pragma once

#include <functional>
#include <string>

#include "common/system/children.h"
#include "worker/daemon/daemon.h"

namespace allot::worker {

// Finds out whether the host may sleep, in a new process, which may hang.
class UseCheck {
 public:
  // `on_found` is given what keeps it awake, or nothing.
  UseCheck(EventLoop& loop, const Options& options, std::function<void(std::string use)> on_found)
      : children_(loop), options_(options), on_found_(std::move(on_found)) {}

  // Nothing, if one is under way.
  void start(Duration span);

 private:
  void on_end(const Result<std::string>& printed);

  Children children_;
  const Options& options_;
  std::function<void(std::string use)> on_found_;
};

// What that process does, under `allot-worker --look-for-use`.
void print_use(const Options& options, Duration span);

}  // namespace allot::worker
