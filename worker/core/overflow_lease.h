#pragma once

#include <optional>

#include "common/model/time.h"

namespace allot::worker {

// An overflow worker's time on a node that another cluster has lent it.
struct OverflowLease {
  std::optional<Time> ends;  // its outer job
  Duration idle_time{};

  std::optional<Time> unused_since;  // with no master and no job
  bool sent_leaving = false;
};

}  // namespace allot::worker
