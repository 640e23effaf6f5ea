#include "master/replication/leader.h"

#include <algorithm>
#include <array>
#include <utility>

#include "master/replication/timing.h"

namespace allot::replication {
namespace {

// After this, clients are better off with an error, and what is held has taken enough memory.
constexpr Duration longest_hold = std::chrono::seconds{10};
constexpr Duration longest_silence_in_stream = std::chrono::seconds{60};

}  // namespace

Leader::Leader(LocalState& local, RecordedTables& tables, Role role, Time now)
    : local_(local),
      tables_(tables),
      role_(role),
      now_(now),
      shipper_(local, now_),
      writer_(local.random_id()),
      first_sequence_(local.position.sequence),
      agreed_sequence_(local.position.sequence),
      next_beat_(now),
      owed_since_(now),
      copy_state_since_(now) {
  tables_.record(true);
}

// While it did not run, an admin may have promoted the standby.
void Leader::keep_time(Time now) {
  if (now - std::exchange(now_, now) >= least_pause && term().in_sync) {
    heard_ = false;
    shipper_.renew_nonce();
    owed_since_ = now;
  }
}

void Leader::on_frame(const Envelope& envelope, Time now) {
  keep_time(now);
  if (envelope.epoch > term().epoch) {
    local_.membership->epoch = envelope.epoch;
    local_.membership->dismissed = std::holds_alternative<Dismissed>(envelope.body);
    step_down(fmt::format("{} knows of a later master", local_.membership->peer.host));
  } else if (const auto* report = std::get_if<Report>(&envelope.body);
             report != nullptr && shipper_.is_fresh(envelope)) {
    on_report(envelope, *report);
  }
}

void Leader::on_report(const Envelope& envelope, const Report& report) {
  // A crash loses at most the one batch that was sent and not yet committed.
  const std::uint64_t most = first_sequence_ + (report.master_had_it ? 0 : 1);
  if (const auto& theirs = report.position;
      theirs && theirs->epoch == term().epoch && theirs->writer != writer_ && theirs->sequence > most) {
    doubt_own_store("the standby has writes that this store has lost");
    return;
  }
  heard_ = true;
  if (role_ != Role::master) {
    return;
  }
  if (shipper_.on_report(envelope, report)) {
    owed_since_.reset();
    standby_left_ = false;
  }
  if (report.leaving) {
    standby_left_ = true;
    shipper_.close();
  } else if (report.wants_to_lead && term().in_sync && shipper_.is_followed()) {
    local_.host.log(fmt::format("handing over to {}", local_.membership->peer.host));
    resign();
  }
}

void Leader::on_reading(const Reading& reading, Time now) {
  etcd_empty_since_ = reading.term ? std::nullopt : sooner(etcd_empty_since_, now);
  if (!reading.term || *reading.term <= term()) {
    return;
  }
  if (reading.term->epoch > term().epoch) {
    local_.membership->epoch = reading.term->epoch;
    step_down("etcd names a later master");
  } else if (term().in_sync && *reading.term == next_term()) {
    etcd_says_alone_ = true;
  } else {
    doubt_own_store("etcd knows of changes that this store has lost");
  }
}

void Leader::doubt_own_store(std::string_view why) {
  local_.membership->has_copy = false;
  step_down(why);
}

void Leader::step_down(std::string_view why) {
  role_ = Role::retired;
  local_.save_membership();
  local_.host.log(fmt::format("no longer the master: {}", why));
}

void Leader::resign() {
  if (shipper_.is_open()) {
    shipper_.send(Goodbye{});
  }
  role_ = Role::retired;
}

bool Leader::is_overdue() const {
  const std::optional<Time> since = sooner(owed_since_, shipper_.followed_at());
  return standby_left_ || (since && now_ - *since >= patience);
}

bool Leader::wants_to_go_alone() const {
  return term().in_sync && (is_overdue() || shipper_.is_copying() || dismissing_);
}

bool Leader::may_go_alone() const { return local_.has_etcd() ? etcd_says_alone_ : heard_ && wants_to_go_alone(); }

std::optional<EtcdOrders::Swap> Leader::swap() const {
  const Term desired = wants_to_go_alone() ? next_term() : term();
  if (!local_.reading || local_.reading->term >= desired) {
    return std::nullopt;
  }
  // An etcd that is empty may have forgotten a takeover.
  if (!local_.reading->term && term().in_sync && (shipper_.followed_at() <= etcd_empty_since_ || wants_to_go_alone())) {
    return std::nullopt;
  }
  return EtcdOrders::Swap{.expected = local_.reading->term, .desired = desired};
}

bool Leader::has_asked_enough() const {
  if (heard_ || term().in_sync) {
    return heard_ || etcd_says_alone_;
  }
  // Only force can have replaced a master that was alone. A peer that runs has connected by now.
  return now_ - owed_since_.value_or(now_) >= longest_peer_silence + patience;
}

void Leader::advance(Time now) {
  keep_time(now);
  if (role_ == Role::asking && has_asked_enough()) {
    role_ = Role::master;
    owed_since_ = heard_ ? now : owed_since_;
    next_beat_ = now;
  }
  if (now >= next_beat_) {
    shipper_.send(Beat{term()});
    next_beat_ = now + beat_interval;
  }
  if (!owed_since_ && shipper_.is_owed_a_report()) {
    owed_since_ = now;
  }
  const Duration silence = now - owed_since_.value_or(now);
  if (silence >= longest_silence_in_stream && shipper_.is_open()) {
    shipper_.close();
    owed_since_ = now - patience;
  }
  if (role_ == Role::master && term().in_sync && !may_go_alone() && silence >= longest_hold) {
    role_ = Role::retired;
    local_.host.log("serving nothing until it is known that the standby has not taken over");
    return;
  }
  release();
  note_copy_state();
}

Time Leader::wake_at() const { return shipper_.can_copy_on() ? Time{} : next_beat_; }

void Leader::agree(const SiteFailover& failover) {
  Agreement next = local_.agreement;
  if (term().in_sync ? may_go_alone() : shipper_.is_nearly_level() && !is_overdue() && !dismissing_) {
    next.term = next_term();
    etcd_says_alone_ = false;
  }
  if (dismissing_ && !next.term.in_sync) {
    add_former_key(next, local_.membership->peer.key);
  }
  // The standby must have stopped relying on the old etcd before the master does.
  const bool may_change = !term().in_sync || (next.failover_is_changing && shipper_.has_arrived(agreed_sequence_));
  next.failover_is_changing = !may_change && (next.failover_is_changing || next.failover != failover);
  if (may_change && next.failover != failover) {
    next.failover = failover;
    local_.reading.reset();
    etcd_says_alone_ = false;
  }
  if (next != local_.agreement) {
    stage(tables_, next);
    local_.agreement = std::move(next);
    agreed_sequence_ = local_.position.sequence + 1;
    next_beat_ = now_;
  }
}

void Leader::commit_then(Committer::Then then, const SiteFailover& failover) {
  agree(failover);
  const bool wrote = tables_.has_rows();
  if (wrote) {
    local_.position = {
        .epoch = term().epoch, .sequence = local_.position.sequence + 1, .writer = writer_, .time = now_};
    stage(tables_, local_.position);
    // Mostly both disks work at once. But a standby must not think itself in sync with a master that may forget so.
    if (agreed_sequence_ == local_.position.sequence) {
      local_.host.commit();
    }
    shipper_.ship(local_.position, tables_.take_rows());
    local_.host.commit();
  }
  shipper_.copy_on();
  if (dismissing_ && !term().in_sync) {
    shipper_.send(Dismissed{});
    sent_dismissal_ = true;
  }
  held_.push_back({.sequence = local_.position.sequence, .wrote = wrote, .then = std::move(then)});
  release();
}

// A turn without writes waits too: it may tell of earlier ones, or come from a master that has been replaced.
void Leader::release() {
  while (!held_.empty()) {
    const bool is_safe = shipper_.has_arrived(held_.front().sequence) && shipper_.is_followed() && !is_overdue();
    if (term().in_sync && !is_safe) {
      return;
    }
    const Held first = std::move(held_.front());
    held_.pop_front();
    first.then(first.wrote);
  }
}

void Leader::note_copy_state() {
  const bool etcd_agrees = !local_.etcd_answers(now_) || local_.reading->term == term();
  const bool is_level = shipper_.has_arrived(agreed_sequence_) && etcd_agrees;
  CopyState state = copy_state_;
  if (is_overdue()) {
    state = CopyState::away;
  } else if (term().in_sync && is_level) {
    state = CopyState::in_sync;
  } else if (shipper_.is_open() && (!term().in_sync || state == CopyState::away)) {
    state = CopyState::catching_up;
  }
  if (std::exchange(copy_state_, state) != state) {
    copy_state_since_ = now_;
    constexpr std::array words{"is in sync", "is catching up", "is away"};
    local_.host.log(
        fmt::format("the standby {} {}", local_.membership->peer.host, words.at(static_cast<std::size_t>(state))));
  }
}

StandbyView Leader::view() const {
  return {.host = local_.membership->peer.host,
          .endpoint = local_.membership->peer.endpoint,
          .master_endpoint = local_.membership->self.endpoint,
          .state = copy_state_ == CopyState::in_sync && !term().in_sync ? CopyState::catching_up : copy_state_,
          .since = copy_state_since_,
          .term = term(),
          .automatic = local_.has_etcd(),
          .etcd_answers = local_.etcd_answers(now_)};
}

}  // namespace allot::replication
