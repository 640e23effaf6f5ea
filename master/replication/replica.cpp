#include "master/replication/replica.h"

#include <algorithm>
#include <utility>

#include "common/protocol/codec.h"
#include "common/text/strings.h"
#include "master/backup/recovery.h"
#include "master/replication/follower.h"
#include "master/replication/leader.h"
#include "master/replication/promotion.h"
#include "master/replication/timing.h"

namespace allot::replication {

// With neither a leader nor a follower, it is a master without a standby.
struct Replica::State {
  explicit State(ReplicaHost& host, std::optional<Membership> membership, Time start)
      : local{.host = host, .membership = std::move(membership)}, tables(host), now(start) {}

  [[nodiscard]] Promotion promotion() const { return {local, *follower, witnessed, now}; }
  void consider_promotion();
  void take_over(Proof proof);
  void answer(const Result<std::string>& outcome);

  LocalState local;
  RecordedTables tables;
  Time now;
  std::optional<Leader> leader;
  std::optional<Follower> follower;
  bool has_resigned = false;
  bool enrolling = false;
  SiteFailover failover;
  Term witnessed;
  std::optional<PromotionRequest> request;
};

void Replica::State::consider_promotion() {
  if (follower && promotion().has_won_claim()) {
    take_over(Proof::certain);
  } else if (!request) {
    return;
  } else if (follower) {
    if (const auto verdict = promotion().judge(*request); verdict && *verdict) {
      take_over(**verdict);
    } else if (verdict) {
      follower->ask_to_lead(false);
      answer(fail(verdict->error()));
    }
  } else if (!leader || leader->role() == Role::master) {
    answer("This host is the master already.");
  } else if (leader->role() == Role::asking && now - request->since >= silence_before_promotion) {
    if (request->force) {
      take_over(Proof::none);
    } else {
      answer(
          fail(Error{.cause = fmt::format("{} does not answer, and may have taken over", local.membership->peer.host),
                     .remedy = "start it; if it is gone for good, `allot promote --force` goes on without it, and "
                               "holds the waiting jobs, since they may have run"}));
    }
  }
}

void Replica::State::take_over(Proof proof) {
  Membership& own = *local.membership;
  if (follower) {
    follower->stop();
  }
  // A store that was salvaged no longer has the rows that its position stands for.
  if (!own.has_copy) {
    local.position.writer = local.random_id();
  }
  Term known = local.agreement.term;
  known.epoch = std::max({known.epoch, own.epoch, local.reading ? local.reading->term.value_or(Term{}).epoch : 0});
  local.agreement.term = proof == Proof::none ? overriding_term(known, own.seat, now) : promotion().next_term();
  follower.reset();
  leader.emplace(local, tables, Role::master, now);

  std::string account = "This host is the master now.";
  if (proof != Proof::certain) {
    const Recovered recovered = proof == Proof::none ? recover_stale_copy(tables, local.position.time, now)
                                                     : skip_possible_ids(tables, local.position.time, now);
    account += fmt::format(" Job ids go on from {}.", recovered.next_job);
    if (recovered.held_jobs > 0) {
      account += fmt::format(" Held {} that may have run: `allot release` what should run.",
                             counted(recovered.held_jobs, "job"));
    }
  }
  stage(tables, local.agreement);
  failover = local.agreement.failover;
  leader->commit_then([](bool /*wrote*/) {}, failover);
  own.epoch = local.agreement.term.epoch;
  own.has_copy = true;
  own.master_stopped = false;
  local.save_membership();
  local.host.log(fmt::format("took over from {} in epoch {}", own.peer.host, own.epoch));
  answer(account);
}

void Replica::State::answer(const Result<std::string>& outcome) {
  if (const auto asked = std::exchange(request, std::nullopt)) {
    asked->then(outcome);
  }
}

Replica::Replica(ReplicaHost& host, std::optional<Membership> membership, Time now)
    : state_(std::make_unique<State>(host, std::move(membership), now)) {
  LocalState& local = state_->local;
  local.load();
  state_->failover = local.agreement.failover;
  if (!local.membership) {
    return;
  }
  const Term& stored = local.agreement.term;
  if (local.membership->has_copy && stored.generation > 0 && local.owns(stored.epoch) &&
      stored.epoch >= local.membership->epoch) {
    state_->leader.emplace(local, state_->tables, Role::asking, now);
  } else {
    local.membership->has_copy = local.membership->has_copy && stored.generation > 0;
    state_->follower.emplace(local, now);
  }
}

Replica::~Replica() = default;

Role Replica::role() const {
  if (state_->has_resigned) {
    return Role::retired;
  }
  if (state_->follower) {
    return Role::standby;
  }
  return state_->leader ? state_->leader->role() : Role::master;
}

Term Replica::term() const { return state_->local.agreement.term; }

const std::optional<Membership>& Replica::membership() const { return state_->local.membership; }

void Replica::on_frame(std::string_view frame, Time now) {
  auto envelope = decode<Envelope>(frame);
  if (!envelope || role() == Role::retired) {
    return;
  }
  if (state_->leader) {
    state_->leader->on_frame(*envelope, now);
  } else if (state_->follower) {
    state_->follower->on_frame(*std::move(envelope), now);
  }
}

std::optional<std::string> Replica::dismissal_of(const std::string& key) const {
  if (std::ranges::count(state_->local.agreement.former_keys, key) == 0) {
    return std::nullopt;
  }
  return encode(Envelope{.epoch = term().epoch, .body = Dismissed{}});
}

void Replica::on_reading(const Reading& reading, Time now) {
  if (!state_->local.membership || !state_->local.has_etcd() || role() == Role::retired) {
    return;
  }
  state_->local.reading = reading;
  state_->local.read_at = now;
  if (state_->leader) {
    state_->leader->on_reading(reading, now);
  }
}

void Replica::on_witness(const Term& term) { state_->witnessed = std::max(state_->witnessed, term); }

void Replica::advance(Time now) {
  if (role() == Role::retired) {
    return;
  }
  state_->now = now;
  if (state_->leader) {
    state_->leader->advance(now);
  } else if (state_->follower) {
    state_->follower->advance(now);
  }
  state_->consider_promotion();
}

std::optional<Time> Replica::wake_at() const {
  if (state_->leader) {
    return state_->leader->wake_at();
  }
  return state_->follower ? std::optional{state_->follower->wake_at()} : std::nullopt;
}

EtcdOrders Replica::etcd_orders() const {
  const State& state = *state_;
  if (!state.local.membership || state.local.membership->dismissed || !state.local.has_etcd() ||
      role() == Role::retired) {
    return {};
  }
  return {.failover = state.local.agreement.failover,
          .hold_lease = role() == Role::master,
          .swap = state.leader ? state.leader->swap() : state.promotion().claim(state.request.has_value())};
}

void Replica::promote(bool force, Promoted then, Time now) {
  if (state_->request) {
    then(fail("another `allot promote` is under way"));
    return;
  }
  state_->request = {.force = force, .since = now, .then = std::move(then)};
  if (state_->follower) {
    state_->follower->ask_to_lead(force);
  }
}

void Replica::resign() {
  if (role() == Role::standby) {
    state_->follower->resign();
  } else if (role() == Role::master && state_->leader) {
    state_->leader->resign();
  }
  state_->has_resigned = true;
}

Tables& Replica::tables() { return state_->tables; }

void Replica::commit_then(Then then) {
  State& state = *state_;
  if (role() != Role::master) {
    return;
  }
  if (!state.leader) {
    then(state.local.host.commit());
    return;
  }
  // A membership whose store does not know of it would be taken for a standby's that has lost its copy.
  if (std::exchange(state.enrolling, false)) {
    then = [&state, then = std::move(then)](bool wrote) {
      state.local.save_membership();
      then(wrote);
    };
  }
  state.leader->commit_then(std::move(then), state.failover);
  if (state.leader->has_dismissed()) {
    state.local.host.log(fmt::format("the standby {} has been removed", state.local.membership->peer.host));
    state.leader.reset();
    state.tables.record(false);
    state.local.membership.reset();
    state.local.save_membership();
  }
}

bool Replica::is_waiting() const { return state_->leader && state_->leader->is_waiting(); }

void Replica::use_failover(const SiteFailover& failover) {
  if (state_->failover != failover) {
    state_->failover = failover;
  }
}

Result<Membership> Replica::enrol(Membership own, Time now) {
  State& state = *state_;
  Term& term = state.local.agreement.term;
  if (const auto present = standby(); present && (present->state != CopyState::away || term.in_sync)) {
    return fail(Error{.cause = fmt::format("the cluster has a standby already, {}", present->host),
                      .remedy = "first `allot nodes remove --standby`"});
  }
  if (state.local.membership) {
    add_former_key(state.local.agreement, state.local.membership->peer.key);
  }
  // The batch that is staged has rows that were not recorded. That is safe, since a new standby begins with a copy.
  term = {.epoch = term.epoch, .generation = term.generation + 1};
  own.seat = static_cast<std::uint32_t>(term.epoch % 2);
  own.epoch = term.epoch;
  own.has_copy = true;
  Membership theirs{
      .seat = 1 - own.seat, .epoch = own.epoch, .self = own.peer, .peer = own.self, .cluster_key = own.cluster_key};
  state.local.membership = std::move(own);
  state.leader.emplace(state.local, state.tables, Role::master, now);
  stage(state.tables, state.local.agreement);
  state.enrolling = true;
  return theirs;
}

Result<> Replica::dismiss() {
  if (const auto present = standby();
      present && present->term.in_sync && present->automatic && !present->etcd_answers) {
    return fail(Error{.cause = "etcd does not answer, and must be told that the standby may not take over",
                      .remedy = "start it, or first take [failover] out of the site file"});
  }
  if (state_->leader) {
    state_->leader->dismiss();
  }
  return {};
}

std::optional<StandbyView> Replica::standby() const {
  return state_->leader ? std::optional{state_->leader->view()} : std::nullopt;
}

}  // namespace allot::replication
