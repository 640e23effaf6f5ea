#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <set>
#include <span>
#include <unordered_map>
#include <vector>

#include "master/scheduler/queue/backlog.h"
#include "master/scheduler/queue/dependents.h"
#include "master/scheduler/queue/namesakes.h"
#include "master/scheduler/queue/progress.h"

namespace allot::scheduling {

// The active jobs and the life of their tasks: which wait, for what, and when a job is over. It knows nothing of nodes.
// Changes take effect on other jobs, and finished jobs go, in settle().
class JobTable {
 public:
  JobTable(ShapeTable& shapes, Backlog& backlog, Ledger& ledger, Decisions& decisions)
      : shapes_(shapes), backlog_(backlog), ledger_(ledger), decisions_(decisions) {}

  void submit(const Job& job, std::span<const Precedent> precedents, Time now);
  Entry& restore(const Job& job, std::span<const Progress> slices, std::span<const Run> runs);
  void edit(Entry& entry, const Job& job, std::span<const Precedent> precedents, Time now);

  std::uint64_t hold(Entry& entry, const TaskSet& tasks, Time now);
  std::uint64_t release(Entry& entry, const TaskSet& tasks, Time now);
  std::uint64_t cancel(Entry& entry, const TaskSet& tasks, const Outcome& outcome, Time now);
  void revive(Entry& entry, JobId task, State ended_as, Attempt next_attempt, Time now);

  // The next task of a job that is ready.
  RunId start_next(Entry& entry, Time now);
  void start(Entry& entry, JobId task, Time now);
  void end(Entry& entry, Run run, const Outcome& outcome, Time ended, Time now);

  // Whether some job's time to begin has come.
  bool pass_time(Time now);
  void settle(Time now);
  [[nodiscard]] bool settled() const { return news_.empty() && unchecked_.empty(); }
  [[nodiscard]] std::optional<Time> next_begin() const;
  void report_progress(Unsaved& unsaved) { progress_.report(unsaved); }

  [[nodiscard]] Entry* find(JobId job);
  [[nodiscard]] Entries& entries() { return entries_; }
  [[nodiscard]] const Entries& entries() const { return entries_; }
  [[nodiscard]] std::uint64_t active_jobs_of(Uid user) const;
  // What keeps the job's pending tasks from being ready, apart from their dependencies.
  [[nodiscard]] Obstacle gate_of(const Entry& entry) const;
  [[nodiscard]] const Namesakes& namesakes() const { return namesakes_; }

 private:
  // With no tasks waiting yet.
  Entry& add(const Job& job);
  void apply_request(Entry& entry, const Job& job);
  void set_dependencies(Entry& entry, Dependencies dependencies);
  // To the entry's pending or held tasks, or to neither.
  void move_tasks(Entry& entry, const TaskSet& tasks, TaskSet* to);
  void touch(Entry& entry, const TaskSet& tasks);
  [[nodiscard]] bool is_ready(const Entry& entry) const;
  void refresh(Entry& entry, Time now);
  void refresh_next_namesake(const Entry& entry, Time now);
  void changed(Entry& entry, Time now);
  void announce(Entry& entry, News news);
  void review(Watcher watcher, const News* news, Time now);
  void finish(Entry& entry, Time now);

  ShapeTable& shapes_;
  Backlog& backlog_;
  Ledger& ledger_;
  Decisions& decisions_;

  Entries entries_;
  std::set<JobId> running_tasks_;
  std::unordered_map<Uid, std::uint64_t> active_by_owner_;
  std::set<std::pair<Time, JobId>> begins_;
  Dependents dependents_{entries_, running_tasks_};
  Namesakes namesakes_{entries_};
  ProgressKeeper progress_;

  std::deque<News> news_;
  std::vector<Watcher> unchecked_;  // new dependencies
};

}  // namespace allot::scheduling
