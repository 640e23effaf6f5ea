#pragma once

#include <optional>

#include "master/scheduler/cluster.h"

// What the scheduler knows of overflow workers: which of them the queue has a use for, and how to say so.
namespace allot::scheduling {

// Seats the jobs that wait only for room on overflow workers, present or not, and returns the workers that got any.
NodeSet wanted_workers(Cluster& cluster, Time now);

// What a job waits for, if that is a worker which has yet to arrive.
std::optional<std::string> awaited_worker(const Need& need, const Inventory& inventory);

}  // namespace allot::scheduling
