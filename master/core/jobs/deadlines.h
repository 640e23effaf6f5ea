#pragma once

#include <map>
#include <optional>
#include <set>

#include "master/scheduler/scheduler.h"

namespace allot {

// Cancels the waiting tasks of a job that could no longer end by its deadline, and has those that start end by it.
class Deadlines {
 public:
  explicit Deadlines(Scheduler& scheduler) : scheduler_(scheduler) {}

  // For a job that has become active, or has been edited.
  void watch(const Job& job);
  // The run as its nodes are to hear of it.
  Run cut_short(Run run, Time now);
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
  std::map<JobId, Watched> jobs_;
  std::set<std::pair<Time, JobId>> due_;
};

}  // namespace allot
