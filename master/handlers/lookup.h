#pragma once

#include <functional>
#include <map>
#include <span>

#include "master/handlers/call.h"

// From what a request names to what the master has.
namespace allot {

struct FoundJob {
  StoredJob stored;
  TaskSet tasks;  // never empty

  [[nodiscard]] const Job& job() const { return stored.job; }
};

// Refuses, before any is looked up, more names than one request may hold. Each index of a range with a step counts.
Result<> check_breadth(std::span<const JobRef> refs);

// The same for a list of names to filter by.
Result<> check_breadth(std::span<const std::string> names);
// All the tasks of an active job with this task, or of a finished one with this id. Unlike find_job(), it does not
// read the job's record, which may be megabytes.
std::optional<TaskRange> job_known_by(const Call& call, JobId task);
// Of a job that cannot be found.
bool was_pruned(const Call& call, const JobRef& ref);

Result<FoundJob> find_job(const Call& call, const JobRef& ref);
// The same, if it is the caller's to manage.
Result<FoundJob> find_own_job(const Call& call, const JobRef& ref);
Result<> check_is_own(const Call& call, const FoundJob& found, const JobRef& ref);

// `action` completes "only an admin may".
Result<> require_admin(const Caller& caller, std::string_view action);
Result<> check_queue_limit(const Call& call, Uid owner, std::size_t new_jobs);

std::unexpected<Error> has_finished(const JobRef& ref);
Outcome cancelled_by(const Caller& caller);

// The first of `tasks` that has ended without success.
std::optional<JobId> first_failure(const Records& records, const TaskSet& tasks);

// For a request that names many: an array, whose record may be large, is read once.
class JobFinder {
 public:
  explicit JobFinder(const Call& call) : call_(call) {}

  // Valid until the next call.
  Result<const FoundJob*> find(const JobRef& ref);
  // For less, it seldom has to read anything.
  Result<NamedTasks> find_tasks(const JobRef& ref);

 private:
  const Call& call_;
  std::map<JobId, FoundJob, std::greater<>> arrays_;
  FoundJob last_;
};

std::unexpected<Error> no_such_node(const AdminCall& call, const std::string& name);

// Whether the caller may name that tier. A queue's own is open to all who may use the queue.
Result<> check_may_use_tier(const Call& call, const Demand& demand);

}  // namespace allot
