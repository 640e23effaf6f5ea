#pragma once

#include "master/scheduler/plan/state.h"

// Which of the nodes that providers could start the queue has a use for.
namespace allot::scheduling {

// Places the jobs that wait only for resources on provided nodes, present or not, and returns the nodes that got any.
NodeSet wanted_nodes(SchedulerState& state, Time now);

// The provided node that a job waits for, or null. `has_its_nodes`: those in service or asleep could run it once they
// are free.
const ProvidedNode* awaited_node(const Need& need, bool has_its_nodes, const Inventory& inventory);

}  // namespace allot::scheduling
