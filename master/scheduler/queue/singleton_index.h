#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <utility>

#include "master/scheduler/queue/active_job.h"

namespace allot::scheduling {

std::uint64_t name_key_of(const Job& job);

// The active jobs that have the same owner and name, for singletons. Only owners who have submitted one are indexed.
class SingletonIndex {
 public:
  explicit SingletonIndex(const ActiveJobs& entries) : entries_(entries) {}

  void add(const ActiveJob& entry);
  void remove(const ActiveJob& entry) { names_.erase({entry.name_key, entry.id}); }

  // The earlier job that a singleton waits for.
  [[nodiscard]] std::optional<JobId> ahead_of(const ActiveJob& entry) const;
  // Only this one can become, or cease to be, the first of its name when `entry` goes or comes.
  [[nodiscard]] std::optional<JobId> next_after(const ActiveJob& entry) const;

 private:
  const ActiveJobs& entries_;
  std::set<const Principal*> indexed_owners_;
  std::set<std::pair<std::uint64_t, JobId>> names_;
};

}  // namespace allot::scheduling
