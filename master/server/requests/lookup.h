#pragma once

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

Result<FoundJob> find_job(const Call& call, const JobRef& ref);
// The same, if it is the caller's to manage.
Result<FoundJob> find_own_job(const Call& call, const JobRef& ref);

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
