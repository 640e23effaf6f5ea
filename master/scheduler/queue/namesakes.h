#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <utility>

#include "master/scheduler/queue/entry.h"

namespace allot::scheduling {

std::uint64_t name_key_of(const Job& job);

// The active jobs that have the same owner and name, for singletons. Only owners who have submitted one are indexed.
class Namesakes {
 public:
  explicit Namesakes(const Entries& entries) : entries_(entries) {}

  void add(const Entry& entry);
  void remove(const Entry& entry) { names_.erase({entry.name_key, entry.id}); }

  // The earlier job that a singleton waits for.
  [[nodiscard]] std::optional<JobId> ahead_of(const Entry& entry) const;
  // Only this one can become, or cease to be, the first of its name when `entry` goes or comes.
  [[nodiscard]] std::optional<JobId> next_after(const Entry& entry) const;

 private:
  const Entries& entries_;
  std::set<Uid> indexed_owners_;
  std::set<std::pair<std::uint64_t, JobId>> names_;
};

}  // namespace allot::scheduling
