#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "tests/faults/simulation/clients.h"

namespace allot::faults {

// Lists the jobs more often than keep_finished, so that it knows how each ended, and checks each one that is pruned.
class RetentionChecker {
 public:
  RetentionChecker(Environment& env, Clients& clients, SimulatedMaster& master, const std::vector<PlannedJob>& plans)
      : env_(env), clients_(clients), master_(master), plans_(plans) {}

  // A finished job that takes several turns to prune. The master is killed between two of them.
  void watch_large_job(JobRef one_task) { large_job_ = std::move(one_task); }
  // Before the master's tick.
  void run_tick();
  void on_restore();

  [[nodiscard]] bool are_all_pruned() const { return listed_jobs().empty(); }
  // By the job's name.
  [[nodiscard]] std::map<std::string, JobView> last_views() const;

 private:
  [[nodiscard]] std::vector<JobRef> listed_jobs() const;
  void on_listing(const api::JobPage& page);
  void check_dependency(const PlannedJob& dependent) const;
  void on_large_job_listed(const api::JobPage& page);

  Environment& env_;
  Clients& clients_;
  SimulatedMaster& master_;
  const std::vector<PlannedJob>& plans_;
  Time next_listing_;
  std::map<JobId, JobView> last_views_;
  std::set<JobId> pruned_;
  std::optional<JobRef> large_job_;
};

}  // namespace allot::faults
