#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <tuple>
#include <vector>

#include "master/scheduler/queue/claim.h"
#include "master/scheduler/queue/dependencies.h"

namespace allot::scheduling {

// Tasks have started or ended.
struct TaskChange {
  JobId job{};
  TaskSet tasks;
  bool ended = false;
  bool succeeded = false;
};

// One of a job's dependencies.
struct Watcher {
  JobId job{};
  std::uint32_t dependency = 0;

  auto operator<=>(const Watcher&) const = default;
};

// Which dependencies watch which tasks. A dependency on many tasks watches only the last that is outstanding, and then
// the last of the rest, so a change of one task costs nothing for the jobs that it cannot yet concern.
class Dependents {
 public:
  Dependents(const ActiveJobs& entries, const Claims& claims) : entries_(entries), claims_(claims) {}

  [[nodiscard]] bool await_start_of(JobId task) const;
  // They watch nothing more until they are reviewed. Some may have finished or been edited since.
  std::vector<Watcher> take_concerned(const TaskChange& change);
  // Brings one dependency up to date, and sets it to watch for what it still awaits. Without a change, it is a new one.
  Effect review(ActiveJob& entry, std::uint32_t dependency, const TaskChange* change);
  // While it is still among the entries.
  void forget(JobId finished);

 private:
  // The first two are of a task, the next two of a job, and the last of a block of ids: any job of one task in it.
  enum class Trigger { start, end, failure, any_change, failure_in_block };

  void take(Trigger trigger, TaskRange subjects, std::vector<Watcher>& taken);
  // False if nothing is outstanding.
  bool watch(const DependencyTerm& term, Watcher watcher);
  // The same for a term of several jobs, from which it drops the last ones as they end.
  bool watch_several(DependencyTerm& term, Watcher watcher);
  void watch_for_failures(const DependencyTerm& term, Watcher watcher);
  [[nodiscard]] std::optional<JobId> last_outstanding(const DependencyTerm& term, const ActiveJob& awaited) const;

  const ActiveJobs& entries_;
  const Claims& claims_;
  std::set<std::tuple<Trigger, JobId, Watcher>> watchers_;
};

}  // namespace allot::scheduling
