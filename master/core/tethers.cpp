#include "master/core/tethers.h"

namespace allot {

void Tethers::tie(JobId job, const ClientId& client) { tethers_[job] = {.client = client}; }

void Tethers::await_return(JobId job, const std::string& via, Time now) {
  tethers_[job] = {.client = {.via = via}, .away_since = now};
  next_check_ = now + absence_check_interval;
}

void Tethers::relay_departed(const std::string& node, Time now) {
  for (const auto& [job, tether] : tethers_) {
    if (tether.client.via == node && !tether.away_since) {
      await_return(job, node, now);
    }
  }
}

std::vector<JobId> Tethers::take_if(const auto& is_loose) {
  std::vector<JobId> loose;
  for (const auto& [job, tether] : tethers_) {
    if (is_loose(tether)) {
      loose.push_back(job);
    }
  }
  for (const JobId job : loose) {
    untie(job);
  }
  return loose;
}

std::vector<JobId> Tethers::client_closed(const ClientId& client) {
  return take_if([&](const Tether& tether) { return !tether.away_since && tether.client == client; });
}

std::vector<JobId> Tethers::take_abandoned(Time now) {
  if (!next_check_ || now < *next_check_) {
    return {};
  }
  next_check_.reset();
  return take_if([&](const Tether& tether) {
    if (tether.away_since) {
      next_check_ = now + absence_check_interval;
    }
    return tether.away_since && has_stayed_away(fleet_, tether.client.via, *tether.away_since, now);
  });
}

}  // namespace allot
