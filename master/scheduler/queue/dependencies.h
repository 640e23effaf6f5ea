#pragma once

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

// What news has done to a dependency.
struct Effect {
  TaskSet tasks;           // of the dependent, whose prospects have changed
  bool must_save = false;  // it could not be told from the awaited job after a restart
  TaskSet doomed;          // it can no longer be met for these
  std::string reason;
};

// Whether it has yet to hear of a failure that would matter.
bool minds_failure(const Prospect& prospect);

void note_ended(OpenDependency& dependency, Prospect& prospect, const Numbering& dependent, const Numbering& awaited,
                const TaskSet& ended, bool succeeded, Effect& effect);
// All its awaited tasks have started or ended, whichever it waits for.
void note_nothing_outstanding(OpenDependency& dependency, Prospect& prospect, Effect& effect);
// Dooms those of `tasks` that have no prospect left, the `last` having been the last.
void give_up_hopeless(OpenDependency& dependency, const TaskSet& tasks, const Prospect& last, Effect& effect);

// Those of `tasks` that no dependency holds back.
TaskSet unblocked(const Dependencies& dependencies, TaskSet tasks);

// "job 12 to succeed"
std::string describe(const Prospect& prospect);

}  // namespace allot::scheduling
