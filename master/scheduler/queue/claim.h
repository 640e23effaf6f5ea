#pragma once

#include <map>

#include "master/scheduler/nodes/node_resources.h"
#include "master/scheduler/policy/queue_limits.h"
#include "master/scheduler/queue/active_job.h"

namespace allot::scheduling {

// What a running task holds, and who is charged for it. The run itself is in the caller's table.
struct Claim {
  RunId run;
  ActiveJob* job = nullptr;
  Account* account = nullptr;  // as it was at the start
  Load* load = nullptr;        // its owner's, in its queue
  Placement placement;
  Time since;
  Time deadline;
  double rate = 0;            // at which it is charged
  std::uint64_t release = 0;  // its number in the timeline
  std::string tier;
  bool is_stopping = false;
  bool is_suspended = false;
};

using Claims = std::map<JobId, Claim>;  // by task

}  // namespace allot::scheduling
