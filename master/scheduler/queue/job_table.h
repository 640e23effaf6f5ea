#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <set>
#include <span>
#include <tuple>
#include <vector>

#include "master/scheduler/queue/backlog.h"
#include "master/scheduler/queue/dependents.h"
#include "master/scheduler/queue/progress.h"
#include "master/scheduler/queue/singleton_index.h"

namespace allot::scheduling {

// The table of active jobs: which of their tasks wait, for what, and when a job is over. It knows nothing of nodes.
// Changes take effect on other jobs, and finished jobs go, in settle().
class JobTable {
 public:
  JobTable(ShapeTable& shapes, Backlog& backlog, UsageTracker& usage_tracker, const Claims& claims,
           Decisions& decisions)
      : shapes_(shapes), backlog_(backlog), usage_tracker_(usage_tracker), claims_(claims), decisions_(decisions) {}

  void submit(const Job& job, std::span<const DependencyStatus> statuses, Time now);
  ActiveJob& restore(const Job& job, std::span<const Progress> slices, std::uint32_t running);
  void edit(ActiveJob& entry, const Job& job, std::optional<std::span<const DependencyStatus>> statuses, Time now);
  void rename(ActiveJob& entry, const Job& job, Time now);
  void set_own_demand(ActiveJob& entry, JobId task, Demand demand, Time now);

  std::uint64_t hold(ActiveJob& entry, const TaskSet& tasks, Time now);
  std::uint64_t release(ActiveJob& entry, const TaskSet& tasks, Time now);
  std::uint64_t cancel(ActiveJob& entry, const TaskSet& tasks, const Outcome& outcome, Time now);
  void revive(ActiveJob& entry, JobId task, State ended_as, Attempt next_attempt, Time now);

  // A deferred start stands for one of its tasks, which is then not matched again.
  void defer(ActiveJob& entry, Time now);
  void undefer(ActiveJob& entry, bool starts_now, Time now);
  // The next task of a job that is ready.
  RunId start_next(ActiveJob& entry, Time now);
  void start(ActiveJob& entry, JobId task, Time now);
  void end(ActiveJob& entry, Run run, const Outcome& outcome, Time ended, Time now);

  // Whether some job's time to begin, or some task's time to be retried, has come.
  bool pass_time(Time now);
  // It stops when its allowance is spent, which goes down by one for each change and for each dependency concerned.
  void settle(Time now);
  std::size_t exchange_allowance(std::size_t allowance) { return std::exchange(allowance_, allowance); }
  [[nodiscard]] bool has_allowance() const { return allowance_ > 0; }
  [[nodiscard]] bool is_settling(const ActiveJob& entry) const;
  [[nodiscard]] bool settled() const { return changes_.empty() && unchecked_.empty() && misplaced_.empty(); }
  [[nodiscard]] std::optional<Time> next_begin() const;
  void report_progress(Unsaved& unsaved);

  [[nodiscard]] ActiveJob* find(JobId job);
  [[nodiscard]] ActiveJobs& entries() { return entries_; }
  [[nodiscard]] const ActiveJobs& entries() const { return entries_; }
  // What keeps the job's pending tasks from being ready, apart from their dependencies.
  [[nodiscard]] Obstacle gate_of(const ActiveJob& entry) const;
  // Whether its group is that of its next task.
  [[nodiscard]] static bool is_in_place(const ActiveJob& entry);
  // The job's own, whichever task is next. It may go when another shape is interned.
  [[nodiscard]] Shape& shape_of(const ActiveJob& entry) const;
  // For some demand of one of its tasks. The same holds.
  [[nodiscard]] Shape& shape_for(const ActiveJob& entry, const Demand& demand) const;
  [[nodiscard]] const SingletonIndex& singletons() const { return singletons_; }

 private:
  // With no tasks waiting yet.
  ActiveJob& add(const Job& job, Principal& owner);
  void apply_request(ActiveJob& entry, const Job& job, Principal& owner);
  void set_dependencies(ActiveJob& entry, Dependencies dependencies);
  // To the entry's pending or held tasks, or to neither.
  void move_tasks(ActiveJob& entry, const TaskSet& tasks, TaskSet* to);
  void back_off(ActiveJob& entry, JobId task, Time until);
  void end_back_off(ActiveJob& entry, JobId task);
  void touch(ActiveJob& entry, const TaskSet& tasks);
  [[nodiscard]] bool is_ready(const ActiveJob& entry) const;
  void set_ready(ActiveJob& entry, bool ready);
  void set_begin(ActiveJob& entry, std::optional<Time> begin);
  void refresh(ActiveJob& entry, Time now);
  void refresh_next_of_name(const ActiveJob& entry, Time now);
  void changed(ActiveJob& entry, Time now);
  void announce(ActiveJob& entry, TaskChange change);
  void review(Watcher watcher, const TaskChange* change, Time now);
  void finish(ActiveJob& entry, Time now);

  ShapeTable& shapes_;
  Backlog& backlog_;
  UsageTracker& usage_tracker_;
  const Claims& claims_;
  Decisions& decisions_;

  ActiveJobs entries_;
  std::set<std::pair<Time, JobId>> begins_;
  std::set<std::tuple<Time, JobId, JobId>> retries_;  // with the job and its task
  Dependents dependents_{entries_, claims_};
  SingletonIndex singletons_{entries_};
  ProgressTracker progress_;

  std::deque<TaskChange> changes_;
  std::optional<std::vector<Watcher>> untold_;  // of the first of them, once that has begun to be told; the next last
  std::size_t allowance_ = SIZE_MAX;
  std::vector<Watcher> unchecked_;  // new dependencies
  std::vector<JobId> misplaced_;    // whose next task needs another group, which cannot be while groups are matched
};

}  // namespace allot::scheduling
