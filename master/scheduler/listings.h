#pragma once

#include <vector>

#include "master/scheduler/cluster.h"

namespace allot::scheduling {

std::vector<NodeView> list_nodes(const Cluster& cluster, Time now);
std::vector<Workload> list_workloads(const Cluster& cluster);
std::vector<ShareView> list_shares(const Cluster& cluster, Time now);
std::vector<ShareView> forecast_under(const Cluster& cluster, const Site& site, Time now);
// The waiting jobs that could run today, and could not under `site`.
std::vector<Stranded> list_stranded(const Cluster& cluster, const Site& site);

}  // namespace allot::scheduling
