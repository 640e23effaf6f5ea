#pragma once

#include <map>
#include <optional>
#include <set>

#include "master/core/runs/run_table.h"

namespace allot {

// Cancels the waiting tasks of a job that could no longer end by its deadline, and has those that start end by it.
class Deadlines {
 public:
  Deadlines(Scheduler& scheduler, RunTable& runs) : scheduler_(scheduler), runs_(runs) {}

  // For a job that has become active, or has been edited.
  void watch(const Job& job);
  void on_started(const Run& run, Time now);
  void on_requeued(JobId job);
  void on_finished(JobId job);

  void advance(Time now);
  [[nodiscard]] std::optional<Time> wake_at() const;

 private:
  struct Watched {
    TaskRange tasks;
    Time latest_start;
    Time deadline;
  };

  Scheduler& scheduler_;
  RunTable& runs_;
  std::map<JobId, Watched> jobs_;
  std::set<std::pair<Time, JobId>> due_;
};

}  // namespace allot
