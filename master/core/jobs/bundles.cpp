#include "master/core/jobs/bundles.h"

#include "common/model/transfer.h"

namespace allot {
namespace {

constexpr std::size_t most_bundles_listed = 1000;

}  // namespace

void Bundles::add(const StoredJob& stored) {
  const Job& job = stored.job;
  const Launch& launch = job.request.launch;
  if (launch.transfer && launch.transfer->bundle != through_shared_disk && !stored.via.empty() &&
      hosts_.try_emplace(job.id, stored.via).second) {
    ++jobs_by_host_[stored.via];
  }
  if (takes_files_at_submission(launch) && by_job_.try_emplace(job.id, job.owner.uid, launch.transfer->bundle).second) {
    ++by_owner_[job.owner.uid][launch.transfer->bundle].jobs;
  }
}

std::optional<Bundles::Unused> Bundles::remove(JobId job, bool succeeded) {
  if (const auto host = hosts_.extract(job); host && --jobs_by_host_.at(host.mapped()) == 0) {
    jobs_by_host_.erase(host.mapped());
  }
  const auto user = by_job_.extract(job);
  if (!user) {
    return std::nullopt;
  }
  const auto& [owner, bundle] = user.mapped();
  std::map<std::string, Use>& owned = by_owner_.at(owner);
  Use& use = owned.at(bundle);
  use.any_failed = use.any_failed || !succeeded;
  if (--use.jobs > 0) {
    return std::nullopt;
  }
  Unused unused{.bundle = bundle, .may_be_wanted = use.any_failed};
  owned.erase(bundle);
  if (owned.size() <= most_bundles_listed) {
    unused.in_use.emplace();
    for (const auto& other : owned) {
      unused.in_use->push_back(other.first);
    }
  }
  if (owned.empty()) {
    by_owner_.erase(owner);
  }
  return unused;
}

}  // namespace allot
