#pragma once

#include <optional>

#include "master/scheduler/cluster.h"

// Why jobs wait. These refresh the cluster's caches, and leave all else as it was.
namespace allot::scheduling {

// What is in the way of a job's tasks that are neither held nor blocked by a dependency.
Hindrance hindrance_of(Cluster& cluster, const Entry& job, Time now);
// Its waiting tasks, grouped by what they wait for.
std::vector<TaskView> waiting_views(Cluster& cluster, const Entry& job, Time now);
Explanation explain(Cluster& cluster, Entry& job, JobId task, Time now);

// The smallest change to its demand that would start a job that is ready, found by trial rounds of the matchmaker.
std::optional<Suggestion> suggest(Cluster& cluster, Entry& job, Time now);

}  // namespace allot::scheduling
