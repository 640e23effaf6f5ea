#pragma once

#include <deque>
#include <map>

#include "common/protocol/link.h"
#include "common/system/children.h"

namespace allot {

// The descriptor on which `allot-stream serve` gets a byte when its run has ended. It closes if the daemon has.
inline constexpr int run_end_descriptor = 3;

// The processes that serve streams on this host, for a worker or for the master. The relay bounds their number.
class StreamServers {
 public:
  explicit StreamServers(EventLoop& loop) : children_(loop) {}

  void start(link::StreamAssignment assignment);
  void on_run_ended(RunId run);
  [[nodiscard]] bool is_serving() const { return children_.size() > 0; }

 private:
  Result<> start_process(const link::StreamAssignment& assignment);
  void start_next_chore();

  Children children_;
  std::map<RunId, Pipe> run_ends_;
  std::deque<link::StreamAssignment> chores_;  // those without a caller, which run one at a time
  bool has_chore_ = false;
};

}  // namespace allot
