#include "master/core/jobs/job_waits.h"

namespace allot {

void JobWaits::add(const ClientId& client, std::vector<NamedTasks> wanted, const api::Await& request, Time now) {
  const auto drop = [this, client](Disconnect /*how*/, Time /*now*/) { waits_.erase(client); };
  Wait& wait = waits_[client];
  wait = {.wanted = std::move(wanted), .until = request.until, .watch = clients_.on_disconnect(client, drop)};
  if (request.timeout) {
    wait.timeout = clients_.after(*request.timeout, now, [this, client](Time /*now*/) { answer(client, false); });
  }
  check(client);
}

bool JobWaits::is_reached(const NamedTasks& named, api::Until until) const {
  return !scheduler_.is_active(named.job) || ((until == api::Until::started || runs_.among(named.tasks, 1).empty()) &&
                                              !scheduler_.any_waiting(named.job, named.tasks));
}

void JobWaits::check(const ClientId& client) {
  Wait& wait = waits_.at(client);
  while (!wait.wanted.empty() && is_reached(wait.wanted.back(), wait.until)) {
    wait.wanted.pop_back();
  }
  if (wait.wanted.empty()) {
    answer(client, true);
  } else {
    wait.on_change = by_job_.add(wait.wanted.back().job, [this, client] { check(client); });
  }
}

void JobWaits::answer(const ClientId& client, bool reached) {
  clients_.send(client, {api::Awaited{.reached = reached}});
  waits_.erase(client);
}

}  // namespace allot
