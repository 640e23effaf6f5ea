// The half of Core that ends a worker and its jobs. The master dismisses an overflow worker that is idle, since only it
// knows that no job is on its way. One leaves by itself when its outer job ends, or when it has long had no master.

#include <algorithm>
#include <ranges>

#include "worker/core/core.h"

namespace allot::worker {
namespace {

constexpr Duration least_wait_for_master = std::chrono::seconds{30};
// Outcomes that the master has not heard are lost with the worker, and their jobs would run again.
constexpr Duration wait_with_unreported_ends = std::chrono::hours{1};
// Beyond the jobs' own grace.
constexpr Duration longest_shutdown = std::chrono::seconds{3};
// A host's shutdown waits for this. Ends that take longer are reported when the node is back.
constexpr Duration time_to_report = std::chrono::seconds{5};

}  // namespace

Outcome Core::reason_for_leaving() const {
  return {.ending = Ending::node_lost,
          .detail = lease_ ? fmt::format("the outer job of {} ended", node_)
                           : fmt::format("the node {} was shut down", node_)};
}

void Core::leave(Time now) {
  if (leaving_since_) {
    return;
  }
  leaving_since_ = now;
  tell_health();  // first, so that the jobs are not sent straight back here
  // The last first, or one that waits would start in the room of one that is withdrawn.
  for (const RunId run : runs_.unfinished() | std::views::reverse) {
    handle(link::StopRun{.run = run, .outcome = reason_for_leaving()}, now);
  }
}

std::optional<Time> Core::advance_shutdown(Time now) {
  if (!leaving_since_) {
    return std::nullopt;
  }
  const Time gives_up = *leaving_since_ + time_to_report;
  has_left_ = session_ == Session::none || (runs_.unfinished().empty() && runs_.ended().empty()) || now >= gives_up;
  return gives_up;
}

void Core::handle(link::Dismissed /*order*/, Time /*now*/) {
  if (lease_) {
    has_left_ = true;
  }
}

std::optional<Time> Core::advance_lease(Time now) {
  OverflowLease& lease = *lease_;
  if (lease.ends && now >= *lease.ends) {
    leave(now);
  }
  const bool has_jobs = !runs_.unfinished().empty();
  std::optional<Time> gives_up;
  if (leaving_since_) {
    lease.sent_leaving = lease.sent_leaving || (!has_jobs && send(link::Leaving{}));
    gives_up = session_ == Session::none ? now : *leaving_since_ + settings_.kill_grace + longest_shutdown;
  } else if (has_jobs || session_ == Session::open) {
    lease.unused_since.reset();
  } else {
    lease.unused_since = lease.unused_since.value_or(now);
    gives_up = *lease.unused_since +
               std::max(lease.idle_time, runs_.ended().empty() ? least_wait_for_master : wait_with_unreported_ends);
  }
  has_left_ = has_left_ || (gives_up && now >= *gives_up);
  return leaving_since_ ? gives_up : sooner(gives_up, lease.ends);
}

}  // namespace allot::worker
