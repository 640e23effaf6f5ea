#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <unordered_map>
#include <vector>

#include "master/scheduler/queue/backlog.h"
#include "master/scheduler/queue/dependencies.h"

namespace allot::scheduling {

// The active jobs and the life of their tasks: which wait, for what, and when a job is over. It knows nothing of nodes.
// Changes take effect on other jobs, and finished jobs go, in settle().
class JobTable {
 public:
  JobTable(ShapeTable& shapes, Backlog& backlog, Ledger& ledger, Decisions& decisions)
      : shapes_(shapes), backlog_(backlog), ledger_(ledger), decisions_(decisions) {}

  // With no tasks waiting yet.
  Entry& add(const Job& job);
  void submit(const Job& job, std::span<const Precedent> precedents, Time now);
  Entry& restore(const Job& job, const Progress& progress, std::span<const Run> runs);
  void edit(Entry& entry, const Job& job, std::span<const Precedent> precedents, Time now);
  // Sorts every job into its lane again, after a change to the site's rules.
  void regroup();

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
  // Adds to the decisions.
  void report_progress();

  [[nodiscard]] Entry* find(JobId job);
  [[nodiscard]] const std::map<JobId, Entry>& entries() const { return entries_; }
  [[nodiscard]] std::uint64_t active_jobs_of(Uid user) const;
  // What keeps the job's pending tasks from being ready, apart from their dependencies.
  [[nodiscard]] Obstacle gate_of(const Entry& entry) const;
  // The earlier job that a singleton waits for.
  [[nodiscard]] std::optional<JobId> namesake_ahead(const Entry& entry) const;

 private:
  // Tasks have started or ended.
  struct News {
    JobId job{};
    TaskSet ended;
    bool succeeded = false;
  };

  void apply_request(Entry& entry, const Job& job);
  void watch(Entry& entry, Dependencies dependencies);
  void index_names_of(Uid owner);
  [[nodiscard]] bool is_ready(const Entry& entry) const;
  void refresh(Entry& entry, Time now);
  void changed(Entry& entry, Time now);
  void announce(Entry& entry, TaskSet ended, bool succeeded);
  void tell_dependents(const Entry& entry, const News& news, Time now);
  void check_dependencies(Entry& entry, std::optional<JobId> awaited, Time now);
  [[nodiscard]] bool outstanding(const Prospect& prospect) const;
  void finish(Entry& entry, Time now);
  void refresh_next_namesake(const Entry& entry, Time now);

  ShapeTable& shapes_;
  Backlog& backlog_;
  Ledger& ledger_;
  Decisions& decisions_;

  std::map<JobId, Entry> entries_;
  std::set<JobId> running_tasks_;
  std::unordered_map<Uid, std::uint64_t> active_by_owner_;
  std::set<std::pair<Time, JobId>> begins_;
  std::set<std::pair<JobId, JobId>> dependents_;  // the awaited job, then one that waits for it
  // Names are indexed only for the owners who have submitted a singleton.
  std::set<Uid> indexed_owners_;
  std::set<std::pair<std::uint64_t, JobId>> names_;

  std::deque<News> news_;
  std::vector<JobId> unchecked_;  // their dependencies are new
  std::vector<JobId> unsaved_;
};

}  // namespace allot::scheduling
