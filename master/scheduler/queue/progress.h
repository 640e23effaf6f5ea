#pragma once

#include <set>
#include <span>
#include <unordered_map>
#include <vector>

#include "master/scheduler/queue/active_job.h"
#include "master/scheduler/types/decisions.h"

namespace allot::scheduling {

// All that a job's slices say. They are in order.
Progress joined(std::span<const Progress> slices);

// Says what must be saved of the active jobs. An array whose state has grown into many pieces is cut into slices, so
// that a change to one task never costs more than a small record or two.
class ProgressTracker {
 public:
  void restore(std::span<const Progress> slices);
  // What is so of these tasks has changed. It is saved when the job next is.
  void touch(const ActiveJob& entry, const TaskSet& tasks);
  void mark_unsaved(ActiveJob& entry);
  void forget(const ActiveJob& entry);

  void report(Unsaved& unsaved);

 private:
  struct Slicing {
    std::set<JobId> cuts;  // the first task of each slice but the first
    TaskSet touched;
  };

  void report(const ActiveJob& entry, TaskRange slice, std::vector<Progress>& progress);

  std::vector<ActiveJob*> unsaved_;  // null where the job has finished since
  std::unordered_map<JobId, Slicing> sliced_;
  std::vector<Progress> obsolete_;
};

}  // namespace allot::scheduling
