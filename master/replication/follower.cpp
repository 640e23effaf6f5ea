#include "master/replication/follower.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "common/protocol/codec.h"
#include "master/replication/timing.h"

namespace allot::replication {

Follower::Follower(LocalState& local, Time now)
    : local_(local),
      now_(now),
      heard_at_(now),
      next_report_(now),
      session_(local.random_id()),
      master_had_it_(local.membership->master_stopped) {}

// A pause in which the master was silent already tells nothing more.
void Follower::keep_time(Time now) {
  const Time before = std::exchange(now_, now);
  if (now - before >= least_pause && before - heard_at_ < patience && has_kept_watch_) {
    has_kept_watch_ = false;
    begin_session();
  }
}

void Follower::begin_session() {
  stop();
  session_ = local_.random_id();
  stream_ = received_ = 0;
  next_report_ = now_;
}

void Follower::stop() {
  commit();
  batch_.clear();
  if (std::exchange(copy_, nullptr) != nullptr) {
    local_.host.drop_copy();
  }
}

void Follower::on_frame(Envelope envelope, Time now) {
  keep_time(now);
  Membership& own = *local_.membership;
  if (const auto* report = std::get_if<Report>(&envelope.body)) {
    if (report->position && envelope.epoch == report->term.epoch + 1) {
      yielded_term_ = report->term;
    }
    return;
  }
  if (own.dismissed || (wants_to_lead_ && own.master_stopped)) {
    return;
  }
  if (envelope.epoch < own.epoch) {
    return;
  }
  if (std::holds_alternative<Dismissed>(envelope.body)) {
    take(Dismissed{});
    return;
  }
  heard_at_ = now;
  // A master that has the answer to its new nonce may go on alone, so this must be on disk first.
  const bool is_back = std::exchange(nonce_, envelope.nonce) != envelope.nonce;
  if (envelope.epoch > own.epoch || (is_back && own.master_stopped)) {
    own.epoch = envelope.epoch;
    own.master_stopped = false;
    local_.save_membership();
  }
  if (const auto* beat = std::get_if<Beat>(&envelope.body)) {
    latest_term_ = std::max(latest_term_, beat->term);
  }
  if (is_back) {
    begin_session();
  } else if (is_next(envelope)) {
    stream_ = envelope.stream;
    ++received_;
    next_report_ = now;
    std::visit([this](auto& body) { take(std::move(body)); }, envelope.body);
  }
}

bool Follower::is_next(const Envelope& envelope) {
  const bool is_ours = envelope.session == session_ && (stream_ == 0 || envelope.stream == stream_);
  if (is_ours && envelope.number <= received_ + 1) {
    return envelope.number == received_ + 1;
  }
  // A frame was lost, or the master has left our stream.
  if (is_ours || stream_ != 0) {
    begin_session();
  }
  return false;
}

void Follower::take(const Open& open) {
  if (open.copy) {
    local_.host.log(fmt::format("copying the store of {}", local_.membership->peer.host));
    copy_ = &local_.host.begin_copy();
  }
}

void Follower::take(Rows rows) {
  std::ranges::move(rows.rows, std::back_inserter(batch_));
  if (rows.incomplete) {
    return;
  }
  Tables& tables = copy_ != nullptr ? *copy_ : local_.host.store();
  for (const Row& row : std::exchange(batch_, {})) {
    if (!local_.host.has(Table{row.table})) {
      throw StoreFailure{"the master runs a later version of allot, which this host needs too"};
    }
    if (row.erased) {
      tables.erase(Table{row.table}, row.key);
    } else {
      tables.put(Table{row.table}, row.key, row.value);
    }
  }
  has_staged_ = true;
  master_had_it_ = false;
}

void Follower::take(Copied /*copied*/) {
  if (copy_ == nullptr) {
    return;
  }
  commit();
  Membership& own = *local_.membership;
  const Term& old = local_.agreement.term;
  const bool was_only_copy = !own.has_copy || (local_.owns(old.epoch) && !old.in_sync) || old.epoch + 1 < own.epoch;
  copy_ = nullptr;
  local_.host.install_copy(old.generation > 0 && was_only_copy);
  local_.load();
  own.has_copy = true;
  local_.save_membership();
  local_.host.log("the copy is whole");
}

// A master beats only between commits.
void Follower::take(const Beat& /*beat*/) { has_kept_watch_ = master_had_it_ = copy_ == nullptr; }

void Follower::take(Goodbye /*goodbye*/) {
  commit();
  if (copy_ == nullptr && local_.agreement.term.in_sync) {
    local_.membership->master_stopped = master_had_it_ = true;
    local_.save_membership();
  }
}

void Follower::take(Dismissed /*dismissed*/) {
  stop();
  local_.membership->dismissed = true;
  local_.save_membership();
  local_.host.log("this host is no longer the standby: it has been removed");
}

void Follower::commit() {
  if (!std::exchange(has_staged_, false)) {
    return;
  }
  if (copy_ != nullptr) {
    local_.host.commit_copy();
  } else {
    local_.host.commit();
    local_.load();
  }
}

void Follower::advance(Time now) {
  keep_time(now);
  commit();
  if (now >= next_report_) {
    report(false);
    next_report_ = now + beat_interval;
  }
}

void Follower::resign() {
  commit();
  report(true);
}

void Follower::ask_to_lead(bool asks) {
  wants_to_lead_ = asks;
  next_report_ = now_;
}

void Follower::report(bool leaving) {
  const Membership& own = *local_.membership;
  const bool has_position = own.has_copy && copy_ == nullptr;
  const Report report{.position = has_position ? std::optional{local_.position} : std::nullopt,
                      .wants_to_lead = wants_to_lead_,
                      .leaving = leaving,
                      .term = local_.agreement.term,
                      .master_had_it = master_had_it_};
  local_.host.send(encode(Envelope{.epoch = own.epoch,
                                   .nonce = nonce_,
                                   .session = session_,
                                   .stream = stream_,
                                   .number = received_,
                                   .body = report}));
}

}  // namespace allot::replication
