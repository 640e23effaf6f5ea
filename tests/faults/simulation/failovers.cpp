#include "tests/faults/simulation/failovers.h"

#include <algorithm>

#include "master/replication/timing.h"

namespace allot::faults {

using enum Promise;
using replication::Membership;
using replication::Replica;
using replication::Role;

namespace {

bool is_awake_as(const MasterHost& host, Role role) {
  return host.replica() != nullptr && !host.is_paused() && host.replica()->role() == role;
}

}  // namespace

Failovers::Failovers(Environment& env, Network& network, SimulatedMaster& master)
    : env_(env), network_(network), master_(master), last_served_(env.now()) {
  if (env_.features().standby) {
    etcd_ = env_.one_of(std::array{Etcd::never, Etcd::always, Etcd::always, Etcd::sometimes});
    calm_ = env_.one_of(std::array{1U, 1U, 2U, 4U});
    next_enrolment_ = env_.one_in(6) ? env_.within(60s) : Time{};
  }
}

std::string Failovers::site_entry() {
  const std::uint32_t choice = etcd_ == Etcd::sometimes ? env_.below(3) : 0;
  if (etcd_ == Etcd::never || choice == 2) {
    return "";
  }
  const SimulatedEtcd& etcd = master_.etcds().at(choice);
  return fmt::format("failover.etcd = ['{}', '{}', '{}']\n", etcd.url_of(0), etcd.url_of(1), etcd.url_of(2));
}

void Failovers::run_tick() {
  if (!env_.features().standby) {
    return;
  }
  note_takeover();
  enrol_if_none();
  wipe_if_replaced();
  if (env_.injects_faults()) {
    disturb(leader());
    disturb(follower());
    disturb_network();
    disturb_etcd();
    promote_if_lost();
  }
  if (env_.injects_faults() || master_.incarnation() != 0) {
    last_served_ = env_.now();
  }
  if (env_.now() > last_served_ + 3min) {
    throw BrokenPromise{"neither host serves after the faults"};
  }
}

bool Failovers::befalls(std::uint32_t ticks_between) { return env_.one_in(ticks_between * calm_); }

void Failovers::disturb(MasterHost& host) {
  if (host.replica() == nullptr || host.is_paused() || !host.membership()) {
    return;
  }
  const std::uint32_t rarity = &host == &leader() ? 1 : 3;
  if (befalls(100 * rarity)) {
    host.pause_until(env_.within(env_.one_in(3) ? 3s : 20s));
  } else if (befalls(200 * rarity)) {
    host.kill("it is killed");
  } else if (befalls(400 * rarity)) {
    host.shut_down();
  } else if (!doomed_ && befalls(400)) {
    host.kill("its disk is failing");
    doomed_ = host.party();
    doomed_until_ = env_.now() + 20s;
    host.start_at(doomed_until_);
  } else if (rarity == 1 && befalls(1500)) {
    env_.trace("the standby is to be removed");
    host.in_next_turn([](Replica& replica) { std::ignore = replica.dismiss(); });
  }
}

// Each direction between one host and the others is cut or not, so that every kind of partition comes up.
void Failovers::disturb_network() {
  if (!befalls(60)) {
    return;
  }
  const Party host = env_.one_in(3) ? follower().party() : leader().party();
  const Time until = env_.within(env_.one_in(3) ? 4s : 25s);
  const bool is_whole = env_.one_in(4);
  for (const Party other : {other_host(host), Party::etcd, Party::nodes}) {
    for (const auto& [from, to] : {std::pair{host, other}, std::pair{other, host}}) {
      if (is_whole || env_.one_in(other == Party::nodes ? 5 : 2)) {
        env_.trace("nothing goes from {} to {} for {} s", name_of(from), name_of(to), in_seconds(until - env_.now()));
        network_.cut(from, to, until);
      }
    }
  }
}

void Failovers::disturb_etcd() {
  SimulatedEtcd& etcd = master_.etcds().at(etcd_ == Etcd::sometimes ? env_.below(2) : 0);
  if (befalls(100)) {
    etcd.lose_member(env_.within(30s));
  } else if (befalls(150)) {
    etcd.lose_leader(env_.within(env_.one_in(3) ? 20s : 3s));
  } else if (befalls(200)) {
    master_.wipe(Party::etcd);
  }
}

// Nothing can be promised if the only copy is wiped, or the one that is left cannot know that it is the only one.
void Failovers::wipe_if_replaced() {
  MasterHost& other = follower();
  const bool is_alone = is_awake_as(leader(), Role::master) && !leader().replica()->term().in_sync;
  if (is_alone && other.is_installed() && !leader().membership() && (env_.one_in(20) || !env_.injects_faults())) {
    env_.count("standby removed");
    master_.wipe(other.party());
  } else if (is_alone && doomed_ == other.party() && other.is_installed() && other.replica() == nullptr) {
    env_.count(other.led_in() == Term{} ? "standby wiped" : "former master wiped");
    master_.wipe(other.party());
  }
  if (!other.is_installed() || env_.now() >= doomed_until_) {
    doomed_.reset();
  }
}

void Failovers::enrol_if_none() {
  MasterHost& joiner = follower();
  if (joiner.is_installed() || env_.now() < next_enrolment_ || !is_awake_as(leader(), Role::master)) {
    return;
  }
  next_enrolment_ = env_.now() + 2s;
  const auto member = [&](Party party) {
    return replication::Member{
        .host = std::string{name_of(party)}, .endpoint = endpoint_of(party), .key = std::to_string(++enrolments_)};
  };
  const Membership own{.self = member(leader().party()), .peer = member(joiner.party())};
  leader().enrol(own, [&joiner](const Membership& theirs) { joiner.install(theirs); });
}

// Without etcd only the admin can know that the master is not merely cut off, and only the nodes that it went on alone.
void Failovers::promote_if_lost() {
  MasterHost& host = follower();
  if (!is_awake_as(host, Role::standby) || !env_.one_in(etcd_ == Etcd::always ? 40 : 4)) {
    return;
  }
  const Term held = host.replica()->term();
  const bool is_lost = leader().replica() == nullptr || leader().paused_for() >= replication::least_pause;
  const bool is_behind = leader().led_in() > held;
  const bool has_etcd = etcd_ == Etcd::always;
  if (!has_etcd && (!is_lost || (is_behind && held.in_sync && host.witnessed() <= held))) {
    return;
  }
  promote(host, false, [this, is_behind, is_lost, has_etcd](bool succeeded) {
    if (succeeded && !has_etcd) {
      env_.count("promotion by hand");
    } else if (!succeeded && is_behind && is_lost) {
      env_.count("promotion of a copy that is behind refused");
    }
  });
}

void Failovers::promote(MasterHost& host, bool force, std::function<void(bool succeeded)> then) {
  env_.trace("{} is to be promoted{}", name_of(host.party()), force ? " by force" : "");
  const auto on_outcome = [this, then = std::move(then)](const Result<std::string>& outcome) {
    env_.trace("promote says: {}", outcome ? *outcome : outcome.error().cause);
    then(outcome.has_value());
  };
  host.in_next_turn([this, force, on_outcome](Replica& replica) { replica.promote(force, on_outcome, env_.now()); });
}

void Failovers::note_takeover() {
  if (std::exchange(last_leader_, leader().party()) == leader().party() || !env_.injects_faults()) {
    return;
  }
  const MasterHost& former = follower();
  // Chance alone seldom leaves a deposed master with nobody to tell it so.
  if (former.replica() != nullptr && env_.one_in(3)) {
    env_.count("deposed master hears nothing of it");
    const Time until = env_.now() + 25s;
    network_.cut(leader().party(), former.party(), until);
    network_.cut(leader().party(), Party::etcd, until);
    master_.wipe(Party::etcd);
  }
  if (former.replica() == nullptr) {
    env_.count("takeover from a dead master");
  } else {
    env_.count(former.is_paused() ? "takeover from a paused master" : "takeover from a master that is cut off");
  }
}

bool Failovers::is_in_sync() const {
  const auto view =
      is_awake_as(master_.serving(), Role::master) ? master_.serving().replica()->standby() : std::nullopt;
  return view && view->state == CopyState::in_sync && !master_.serving().replica()->is_waiting();
}

void Failovers::await(std::string_view what, Duration patience, const std::function<bool()>& holds,
                      const std::function<void()>& run_tick) const {
  for (const Time too_late = env_.now() + patience; !holds(); run_tick()) {
    if (env_.now() >= too_late) {
      throw BrokenPromise{fmt::format("{} takes more than {} s after the faults", what, whole_seconds(patience))};
    }
  }
}

void Failovers::rehearse(const std::function<void()>& run_tick) {
  if (!env_.features().standby) {
    return;
  }
  const auto await_sync = [&](Duration at_least) {
    const Time soonest = env_.now() + at_least;
    await("getting in sync", at_least + 20s, [&] { return env_.now() >= soonest && is_in_sync(); }, run_tick);
    require(rows_in(leader().tables()) == rows_in(follower().tables()), standby_has_what_was_acknowledged,
            "the copy is said to be in sync, and differs");
  };
  const auto await_promotion = [&](bool force) {
    std::optional<bool> outcome;
    promote(follower(), force, [&](bool succeeded) { outcome = succeeded; });
    await("a promotion", 5s, [&] { return outcome.has_value(); }, run_tick);
    return *outcome;
  };
  await_sync(60s);
  MasterHost& former = leader();
  require(!await_promotion(false), never_two_masters, "the standby is promoted while the master answers");

  const bool is_automatic = former.replica()->standby()->automatic;
  former.kill("it is killed for a rehearsal");
  former.start_at(env_.now() + 10s);
  if (!is_automatic && !await_promotion(false)) {
    throw BrokenPromise{"a standby that is in sync cannot be promoted"};
  }
  await("a takeover", 3s, [&] { return &leader() != &former; }, run_tick);
  await_sync(10s);

  require(await_promotion(true) && &leader() == &former, never_two_masters, "the master does not hand over");
  await_sync(0s);
}

}  // namespace allot::faults
