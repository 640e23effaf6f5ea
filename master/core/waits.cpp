#include "master/core/waits.h"

namespace allot {

void Waits::add(const ClientId& client, std::vector<NamedTasks> wanted, api::Until until,
                std::optional<Time> deadline) {
  drop(client);
  waits_.emplace(client, Wait{.wanted = std::move(wanted), .until = until, .deadline = deadline});
  if (deadline) {
    deadlines_.emplace(*deadline, client);
  }
  advance(client);
}

bool Waits::is_reached(const NamedTasks& named, api::Until until) const {
  return !scheduler_.tally(named.job) || ((until == api::Until::started || runs_.among(named.tasks, 1).empty()) &&
                                          !scheduler_.any_waiting(named.job, named.tasks));
}

void Waits::advance(const ClientId& client) {
  Wait& wait = waits_.at(client);
  while (!wait.wanted.empty() && is_reached(wait.wanted.back(), wait.until)) {
    watchers_.erase({wait.wanted.back().job, client});
    wait.wanted.pop_back();
  }
  if (wait.wanted.empty()) {
    replies_.send(client, {api::Awaited{.reached = true}});
    drop(client);
  } else {
    watchers_.emplace(wait.wanted.back().job, client);
  }
}

void Waits::job_changed(JobId job) {
  std::vector<ClientId> watching;
  for (auto at = watchers_.lower_bound({job, {}}); at != watchers_.end() && at->first == job; ++at) {
    watching.push_back(at->second);
  }
  for (const ClientId& client : watching) {
    advance(client);
  }
}

void Waits::expire(Time now) {
  while (!deadlines_.empty() && deadlines_.begin()->first <= now) {
    const ClientId client = deadlines_.begin()->second;
    replies_.send(client, {api::Awaited{.reached = false}});
    drop(client);
  }
}

std::optional<Time> Waits::wake_at() const {
  return deadlines_.empty() ? std::nullopt : std::optional{deadlines_.begin()->first};
}

void Waits::drop(const ClientId& client) {
  const auto gone = waits_.extract(client);
  if (!gone) {
    return;
  }
  const Wait& wait = gone.mapped();
  if (!wait.wanted.empty()) {
    watchers_.erase({wait.wanted.back().job, client});
  }
  if (wait.deadline) {
    deadlines_.erase({*wait.deadline, client});
  }
}

void Waits::drop_relayed_by(const std::string& node) {
  for (const ClientId& client : clients_via(waits_, node)) {
    drop(client);
  }
}

}  // namespace allot
