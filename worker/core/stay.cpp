// The half of Core that ends an overflow worker. The master dismisses one that is idle, since only it knows that no
// job is on its way. The worker leaves by itself when its outer job ends, or when it has long had no master.

#include <algorithm>

#include "worker/core/core.h"

namespace allot::worker {
namespace {

constexpr Duration least_wait_for_master = std::chrono::seconds{30};
// These go with the worker, and their jobs would run again.
constexpr Duration wait_with_unreported_ends = std::chrono::hours{1};
// Beyond the jobs' own grace.
constexpr Duration longest_farewell = std::chrono::seconds{3};

}  // namespace

void Core::leave(Time now) {
  if (stay_->leaving_since) {
    return;
  }
  stay_->leaving_since = now;
  tell_health();  // first, so that the jobs are not sent straight back here
  const Outcome why{.ending = Ending::node_lost, .detail = fmt::format("the outer job of {} ended", node_)};
  for (const RunId run : slot_.unfinished()) {
    obey(link::StopRun{.run = run, .outcome = why}, now);
  }
}

void Core::obey(link::Dismissed /*order*/, Time /*now*/) {
  if (stay_) {
    stay_->over = true;
  }
}

std::optional<Time> Core::advance_stay(Time now) {
  Stay& stay = *stay_;
  if (stay.ends && now >= *stay.ends) {
    leave(now);
  }
  const bool has_jobs = !slot_.unfinished().empty();
  std::optional<Time> gives_up;
  if (stay.leaving_since) {
    stay.said_goodbye = stay.said_goodbye || (!has_jobs && send(link::Leaving{}));
    gives_up = session_ == Session::none ? now : *stay.leaving_since + settings_.kill_grace + longest_farewell;
  } else if (has_jobs || session_ == Session::open) {
    stay.lonely_since.reset();
  } else {
    stay.lonely_since = stay.lonely_since.value_or(now);
    gives_up = *stay.lonely_since +
               std::max(stay.idle_time, slot_.ended().empty() ? least_wait_for_master : wait_with_unreported_ends);
  }
  stay.over = stay.over || (gives_up && now >= *gives_up);
  return stay.leaving_since ? gives_up : sooner(gives_up, stay.ends);
}

}  // namespace allot::worker
