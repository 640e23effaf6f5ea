#pragma once

#include <string>

#include "common/model/ids.h"
#include "common/system/host.h"
#include "worker/protocol/state_directory.h"

// Each user has a directory on each node that outlives their jobs, for images and sent files. It is in scratch, and
// theirs alone, so whatever is in it must be opened as them.
namespace allot::worker {

// Makes it on first use.
Result<std::string> make_user_cache(const StateDirectory& state, const std::string& scratch, const Account& owner);

// Empty if no user has one.
std::string find_user_cache(const StateDirectory& state, Uid owner);

// For so long, `allot fetch` can have the results that were not delivered.
inline constexpr std::chrono::days kept_results_lifetime{30};
// A job that has such results here. It looks into users' directories, and so may hang.
std::optional<JobId> job_with_kept_results(const StateDirectory& state, Time now);
// All but the results that were not delivered.
void remove_user_caches(const StateDirectory& state);

// Where a job with sent files runs. Until they are delivered, its output and errors are beside that.
inline std::string own_directory_of(const std::string& cache, RunId run) {
  return fmt::format("{}/runs/{}.{}", cache, run.task, run.attempt);
}

}  // namespace allot::worker
