#pragma once

#include <span>
#include <vector>

#include "master/server/requests/call.h"

// From what a request names to what the master has.
namespace allot {

struct FoundJob {
  StoredJob stored;
  TaskSet tasks;  // never empty

  [[nodiscard]] const Job& job() const { return stored.job; }
  [[nodiscard]] NamedTasks named() const { return {stored.job.id, tasks}; }
};

// Refuses, before any is looked up, more names than one request may hold. Each index of a range with a step counts.
Result<> check_breadth(std::span<const JobRef> refs);

// Of a job that cannot be found.
bool was_pruned(const Call& call, const JobRef& ref);

Result<FoundJob> find_job(const Call& call, const JobRef& ref);
// The same, if it is the caller's to manage.
Result<FoundJob> find_own_job(const Call& call, const JobRef& ref);

// `action` completes "only an admin may".
Result<> require_admin(const Call& call, std::string_view action);
Result<> check_queue_room(const Call& call, Uid owner, std::size_t new_jobs);

std::unexpected<Error> has_finished(const JobRef& ref);

// What has become of the jobs that dependencies name, each read once.
class Precedents {
 public:
  Result<> add(const Call& call, const std::vector<Dependency>& dependencies);
  [[nodiscard]] const std::vector<Precedent>& all() const { return all_; }

 private:
  std::vector<Precedent> all_;
  TaskSet jobs_read_;
};

}  // namespace allot
