#pragma once

#include <vector>

#include "master/scheduler/plan/state.h"

// What maintenance and bookings mean for the runs that there are.
namespace allot::scheduling {

// Chooses the nodes and shares of a booking of an amount: as few nodes as possible, and then the fewest runs in the
// way.
Result<Window> place_booking(const SchedulerState& state, Window booking);

// The tasks that must go when it begins, if they use all their time.
std::vector<JobId> runs_in_the_way(const SchedulerState& state, const Window& window);

// After a change to the windows, or to the claims on nodes that are partly booked.
void count_use_of_booked_nodes(SchedulerState& state);
void count_use_of_booked_node(SchedulerState& state, NodeIndex node);

}  // namespace allot::scheduling
