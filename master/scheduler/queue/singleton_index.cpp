#include "master/scheduler/queue/singleton_index.h"

#include <functional>

#include "master/scheduler/shares/usage_tracker.h"

namespace allot::scheduling {

std::uint64_t name_key_of(const Job& job) {
  return std::hash<std::string>{}(job.request.name) + std::to_underlying(job.owner.uid) * 0x9e3779b97f4a7c15;
}

void SingletonIndex::add(const ActiveJob& entry) {
  const Principal* owner = entry.account->principal;
  if (indexed_owners_.contains(owner)) {
    names_.emplace(entry.name_key, entry.id);
  } else if (entry.singleton) {
    indexed_owners_.insert(owner);
    for (const auto& [id, other] : entries_) {
      if (other.account->principal == owner) {
        names_.emplace(other.name_key, id);
      }
    }
  }
}

std::optional<JobId> SingletonIndex::ahead_of(const ActiveJob& entry) const {
  if (!entry.singleton) {
    return std::nullopt;
  }
  const JobId first = names_.lower_bound({entry.name_key, JobId{}})->second;
  return first == entry.id ? std::nullopt : std::optional(first);
}

std::optional<JobId> SingletonIndex::next_after(const ActiveJob& entry) const {
  const auto next = names_.upper_bound({entry.name_key, entry.id});
  return next != names_.end() && next->first == entry.name_key ? std::optional(next->second) : std::nullopt;
}

}  // namespace allot::scheduling
