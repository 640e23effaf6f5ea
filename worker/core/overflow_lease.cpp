// The half of Core that ends an overflow worker. The master dismisses one that is idle, since only it knows that no
// job is on its way. The worker leaves by itself when its outer job ends, or when it has long had no master.

#include <algorithm>

#include "worker/core/core.h"

namespace allot::worker {
namespace {

constexpr Duration least_wait_for_master = std::chrono::seconds{30};
// Outcomes that the master has not heard are lost with the worker, and their jobs would run again.
constexpr Duration wait_with_unreported_ends = std::chrono::hours{1};
// Beyond the jobs' own grace.
constexpr Duration longest_shutdown = std::chrono::seconds{3};

}  // namespace

void Core::leave(Time now) {
  if (lease_->leaving_since) {
    return;
  }
  lease_->leaving_since = now;
  tell_health();  // first, so that the jobs are not sent straight back here
  const Outcome why{.ending = Ending::node_lost, .detail = fmt::format("the outer job of {} ended", node_)};
  for (const RunId run : runs_.unfinished()) {
    handle(link::StopRun{.run = run, .outcome = why}, now);
  }
}

void Core::handle(link::Dismissed /*order*/, Time /*now*/) {
  if (lease_) {
    lease_->over = true;
  }
}

std::optional<Time> Core::advance_lease(Time now) {
  OverflowLease& lease = *lease_;
  if (lease.ends && now >= *lease.ends) {
    leave(now);
  }
  const bool has_jobs = !runs_.unfinished().empty();
  std::optional<Time> gives_up;
  if (lease.leaving_since) {
    lease.sent_leaving = lease.sent_leaving || (!has_jobs && send(link::Leaving{}));
    gives_up = session_ == Session::none ? now : *lease.leaving_since + settings_.kill_grace + longest_shutdown;
  } else if (has_jobs || session_ == Session::open) {
    lease.unused_since.reset();
  } else {
    lease.unused_since = lease.unused_since.value_or(now);
    gives_up = *lease.unused_since +
               std::max(lease.idle_time, runs_.ended().empty() ? least_wait_for_master : wait_with_unreported_ends);
  }
  lease.over = lease.over || (gives_up && now >= *gives_up);
  return lease.leaving_since ? gives_up : sooner(gives_up, lease.ends);
}

}  // namespace allot::worker
