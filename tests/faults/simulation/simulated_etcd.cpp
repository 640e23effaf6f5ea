#include "tests/faults/simulation/simulated_etcd.h"

#include <algorithm>

namespace allot::faults {

std::size_t SimulatedEtcd::member_at(const std::string& url) const {
  std::size_t member = 0;
  while (member < members && url_of(member) != url) {
    ++member;
  }
  return member;
}

std::optional<etcd::Answer> SimulatedEtcd::serve(const etcd::Call& call) {
  const Time now = env_.now();
  const std::size_t member = member_at(call.member);
  if (now < down_until_.at(member) && member == 0) {
    return etcd::Answer{.id = call.id, .failure = "the connection was refused"};
  }
  const auto down = std::ranges::count_if(down_until_, [&](Time until) { return now < until; });
  if (now < down_until_.at(member) || now < leaderless_until_ || down > 1) {
    return std::nullopt;
  }
  if (call.holds_lease) {
    lease_ends_ = now + etcd::lease_time;
  }
  if (call.desired && call.expected == term_) {
    env_.trace("etcd {} holds epoch {}, generation {}, {}", name_, call.desired->epoch, call.desired->generation,
               call.desired->in_sync ? "in sync" : "alone");
    term_ = call.desired;
  } else if (call.desired && term_ && call.desired->epoch != term_->epoch &&
             call.desired->generation == term_->generation) {
    env_.count("both hosts race for etcd");
  }
  return etcd::Answer{.id = call.id, .term = term_, .leased = lease_ends_ > now + 1s};
}

void SimulatedEtcd::lose_leader(Time until) {
  env_.trace("etcd {} has no leader", name_);
  leaderless_until_ = until;
  if (lease_ends_ > env_.now()) {
    lease_ends_ = until + etcd::lease_time + 1s;
  }
}

void SimulatedEtcd::wipe() {
  env_.trace("etcd {} is wiped", name_);
  if (std::exchange(term_, std::nullopt)) {
    env_.count("etcd wiped");
  }
  lease_ends_ = {};
}

}  // namespace allot::faults
