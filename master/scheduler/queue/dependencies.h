#pragma once

#include <span>
#include <string>
#include <vector>

#include "master/scheduler/types/records.h"

namespace allot {

// What has become of the tasks that dependencies name. Only one on the same task needs to know of every end; for any
// other, one failure among the tasks that it names is as good as all.
struct DependencyStatus {
  JobId job{};
  std::uint32_t task_count = 1;
  std::optional<Indices> indices;
  TaskSet succeeded;
  TaskSet unsuccessful;
  bool last_has_own_number = false;  // see Job::shown_number()
  // Only for a condition with a delay: how long ago all its tasks had started, and had ended.
  Duration since_start{};
  Duration since_end{};
};

}  // namespace allot

// The logic of dependencies. Each is reduced to sets of tasks, so an array costs as much as one job.
namespace allot::scheduling {

using Dependencies = std::vector<OpenDependency>;

// A job's tasks with their indices, if it is an array.
struct Numbering {
  TaskRange tasks;
  const std::optional<Indices>& indices;
};

// With what has already ended taken into account.
Dependencies open_dependencies(const Job& job, std::span<const DependencyStatus> statuses);

// What a change of tasks has done to a dependency.
struct Effect {
  TaskSet tasks;           // of the dependent, whose terms have changed
  bool must_save = false;  // it could not be told from the awaited job after a restart
  TaskSet impossible;      // it can no longer be met for these
  std::string reason;
  Duration delay{};  // for which the dependent is to wait, now that it is met
};

// Whether a first failure among its tasks would change it.
bool minds_failure(const DependencyTerm& term);

void note_ended(OpenDependency& dependency, DependencyTerm& term, const Numbering& dependent, const Numbering& awaited,
                const TaskSet& ended, bool succeeded, Effect& effect);
// All its awaited tasks have started or ended, whichever it waits for.
void note_nothing_outstanding(OpenDependency& dependency, DependencyTerm& term, Effect& effect);
// Gives up those of `tasks` that have no term left. `last` is the term that failed last.
void drop_impossible(OpenDependency& dependency, const TaskSet& tasks, const DependencyTerm& last, Effect& effect);

// Those of `tasks` that no dependency holds back.
TaskSet unblocked(const Dependencies& dependencies, TaskSet tasks);

// "job 12 to succeed"
std::string describe(const DependencyTerm& term);

}  // namespace allot::scheduling
