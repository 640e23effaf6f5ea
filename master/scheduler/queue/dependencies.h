#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "master/scheduler/scheduler.h"

// The logic of dependencies. Each is reduced to sets of tasks, so an array costs as much as one job.
namespace allot::scheduling {

using Dependencies = std::vector<OpenDependency>;

// A job's tasks with their indices, if it is an array.
struct Numbering {
  TaskRange tasks;
  const std::optional<Indices>& indices;
};

// With what has already ended taken into account.
Dependencies open_dependencies(const Job& job, std::span<const Precedent> precedents);

// Whether this changed anything that cannot be told from the awaited job later on.
bool note_ended(Dependencies& dependencies, const Numbering& dependent, const Numbering& awaited, const TaskSet& ended,
                bool succeeded);

// Whether some of the prospect's awaited tasks have yet to start, or to end.
using Outstanding = std::function<bool(const Prospect&)>;

struct Doomed {
  TaskSet tasks;
  std::string reason;
};

// Drops what is met, looking at the prospects on `awaited`, or at all if that is none. Yields the tasks for which a
// dependency can no longer be met.
std::vector<Doomed> settle(Dependencies& dependencies, std::optional<JobId> awaited, const Outstanding& outstanding);

// Those of `tasks` that no dependency holds back.
TaskSet unblocked(const Dependencies& dependencies, TaskSet tasks);

// "job 12 to succeed"
std::string describe(const Prospect& prospect);

}  // namespace allot::scheduling
