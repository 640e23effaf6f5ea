#include "master/replication/promotion.h"

#include <algorithm>

#include "master/replication/timing.h"

namespace allot::replication {
namespace {

// For a handover, or for etcd.
constexpr Duration longest_promotion = std::chrono::seconds{6};

Result<Proof> unproven(std::string cause) {
  return fail(Error{.cause = std::move(cause),
                    .remedy = "start the master again; if it is gone for good, `allot promote --force` goes on from "
                              "this copy, and holds the waiting jobs, since they may have run"});
}

}  // namespace

Term Promotion::next_term() const {
  return {.epoch = local_.agreement.term.epoch + 1, .generation = local_.agreement.term.generation + 1};
}

bool Promotion::is_next_to_lead() const {
  const Membership& own = *local_.membership;
  const Term& term = local_.agreement.term;
  return own.has_copy && !own.dismissed && term.in_sync && term.epoch == own.epoch && !local_.owns(term.epoch);
}

bool Promotion::is_candidate() const { return is_next_to_lead() && !local_.agreement.failover_is_changing; }

std::optional<EtcdOrders::Swap> Promotion::claim(bool is_asked) const {
  const Term& term = local_.agreement.term;
  // A later epoch that etcd has not heard of was forced, or restored from a backup.
  if (!is_candidate() || !local_.reading || witnessed_.epoch > term.epoch) {
    return std::nullopt;
  }
  const bool is_silent = now_ - follower_.heard_at() >= patience;
  const bool is_gone = is_asked ? is_silent || local_.membership->master_stopped : is_silent && !local_.reading->leased;
  if (!is_gone || local_.reading->term != term) {
    return std::nullopt;
  }
  return EtcdOrders::Swap{.expected = local_.reading->term, .desired = next_term()};
}

// The former master may have read that in an etcd which has since been wiped or replaced. Then neither would lead.
bool Promotion::has_won_claim() const {
  return (is_candidate() && local_.reading && local_.reading->term == next_term()) ||
         (is_next_to_lead() && follower_.yielded_term() == local_.agreement.term);
}

Result<Proof> Promotion::weigh_copy() const {
  const Term& term = local_.agreement.term;
  const std::string& master = local_.membership->peer.host;
  const Term in_etcd = local_.reading ? local_.reading->term.value_or(Term{}) : Term{};
  if (local_.agreement.failover_is_changing) {
    return unproven("[failover] was being changed, so it is not known whether this copy is behind");
  }
  if (!is_candidate() || std::max({follower_.latest_term(), witnessed_, in_etcd}) > term) {
    return unproven(fmt::format("this copy is behind: {} went on without it", master));
  }
  if (local_.has_etcd()) {
    return unproven(local_.etcd_answers(now_) ? "etcd has no record that this copy is in sync"
                                              : "etcd does not answer, so it is not known whether this copy is behind");
  }
  if (local_.membership->master_stopped) {
    return Proof::certain;
  }
  if (!follower_.has_kept_watch()) {
    return unproven(
        fmt::format("this copy may be behind: it was stopped or paused since it last heard from {}", master));
  }
  return Proof::presumed;
}

std::optional<Result<Proof>> Promotion::judge(const PromotionRequest& request) const {
  using Verdict = Result<Proof>;
  const Membership& own = *local_.membership;
  if (own.dismissed) {
    return Verdict{fail("this host has been removed as the standby")};
  }
  if (local_.agreement.term.generation == 0) {
    return Verdict{fail(Error{.cause = "this standby has no whole copy yet",
                              .remedy = "start the master again, or `allot restore` a backup"})};
  }
  const bool may_wait = now_ - request.since < longest_promotion;
  const bool answers = !own.master_stopped && now_ - follower_.heard_at() < silence_before_promotion;
  if (answers && !request.force && follower_.heard_at() > request.since + beat_interval) {
    return Verdict{fail(Error{.cause = fmt::format("the master, {}, still answers", own.peer.host),
                              .remedy = "`allot promote --force` has it hand over"})};
  }
  if (answers && follower_.is_copying() && follower_.heard_at() > request.since + beat_interval) {
    return Verdict{fail(Error{
        .cause = fmt::format("the master, {}, is still sending its store, and cannot hand over yet", own.peer.host),
        .remedy = "wait until `allot nodes` says that the copy is in sync; to do without its jobs, stop it first"})};
  }
  const bool awaits_etcd = local_.has_etcd() && is_candidate() && (!local_.reading || claim(true));
  if (may_wait && (answers || awaits_etcd)) {
    return std::nullopt;
  }
  const Verdict verdict = answers ? unproven("the master still answers") : weigh_copy();
  return verdict || !request.force ? verdict : Proof::none;
}

}  // namespace allot::replication
