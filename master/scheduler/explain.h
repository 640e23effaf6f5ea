#pragma once

#include <optional>

#include "master/scheduler/plan/state.h"

// Why jobs wait. These refresh the cluster's caches, and leave all else as it was.
namespace allot::scheduling {

// Its waiting tasks that are among `tasks`, grouped by what they wait for.
std::vector<TaskView> waiting_views(SchedulerState& state, const ActiveJob& job, const TaskSet& tasks, Time now);
std::optional<WaitingJob> waiting_job(SchedulerState& state, const ActiveJob& job, Time now);
Explanation explain(SchedulerState& state, ActiveJob& job, JobId task, Time now);

// The smallest change to its demand that would start a job that is ready, found by trial rounds of the matchmaker.
std::optional<Suggestion> suggest(SchedulerState& state, ActiveJob& job, Obstacle obstacle, Time now);

}  // namespace allot::scheduling
