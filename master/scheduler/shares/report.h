#pragma once

#include <cstdint>
#include <vector>

#include "common/model/views.h"
#include "master/scheduler/shares/share_tree.h"

namespace allot::scheduling {

// What a leaf has in the queue.
struct Activity {
  std::uint64_t running = 0;
  std::uint64_t waiting = 0;
  double wanted_share = 0;  // the fraction of the cluster that it would use if it could

  void operator+=(const Activity& other) {
    running += other.running;
    waiting += other.waiting;
    wanted_share += other.wanted_share;
  }
};

// `activity` is by branch.
std::vector<ShareView> report_shares(const ShareTree& tree, std::vector<Activity> activity, Time now);

// The same, with what everyone would get of `cpus` if their wanted shares stayed as they are. If nobody has any,
// everyone is taken to want the whole cluster.
std::vector<ShareView> forecast_shares(const ShareTree& tree, std::vector<Activity> activity, ZeroShares zero_shares,
                                       Cpus cpus, Time now);

}  // namespace allot::scheduling
