#include "master/scheduler/plan/job_order.h"

#include <algorithm>
#include <tuple>

namespace allot::scheduling {
namespace {

// So many jobs that are known not to fit are considered for a reservation.
constexpr int most_blocked_seen = 64;
constexpr int most_blocked_seen_of_one_user = 16;

constexpr Duration own_oldest_first_after = std::chrono::days{3};

// Usage changes with no event.
constexpr Duration recheck_interval = std::chrono::hours{1};

}  // namespace

JobOrder::JobOrder(SchedulerState& state, RankedShapes of_rank, Time now)
    : state_(state),
      of_rank_(std::move(of_rank.shapes)),
      is_spare_(of_rank.rank == state.site.tier(spare_tier)->rank),
      now_(now),
      long_queues_(state, now),
      cursors_(state.usage_tracker.tree().size()) {
  const ShareTree& tree = state.usage_tracker.tree();
  std::vector<FairShareHeap::Entry> entries;
  BitSet with_shares;
  for (const BranchIndex leaf : state.backlog.waiting_leaves()) {
    UserQueue& user = state.backlog.user_queue(leaf);
    if (!has_open_shapes(user) || (!tree[leaf].entitled && state.site.fairshare.zero_shares == ZeroShares::wait)) {
      continue;
    }
    entries.push_back({leaf});
    if (tree[leaf].entitled && !is_spare_) {
      with_shares.insert(leaf);
      long_queues_.add(user);
    }
  }
  for (auto& [leaf, bid] : entries) {
    bid = bid_of(state.backlog.user_queue(leaf));
  }
  heap_.emplace(tree, now, is_spare_ ? std::nullopt : std::optional{state.usage_tracker.horizon()}, entries);
  find_overdue(with_shares);
}

// Of this rank, and not held back by a limit.
bool JobOrder::is_open(const UserQueue& user, ShapeIndex shape) const {
  return of_rank_.contains(shape) && !user.limited_shapes.contains(shape);
}

bool JobOrder::has_open_shapes(const UserQueue& user) const {
  return user.limited_shapes.empty() ? user.ready_shapes.intersects(of_rank_)
                                     : (user.ready_shapes - user.limited_shapes).intersects(of_rank_);
}

// Of their highest priority. The user has open shapes.
JobGroup* JobOrder::oldest_of(const UserQueue& user) const {
  return std::ranges::find_if(user.by_age, [&](const auto& entry) { return is_open(user, entry.value.shape); })
      ->value.group;
}

void JobOrder::find_overdue(const BitSet& waiting) {
  const auto age_of = [](const JobGroup* group) { return std::pair(group->head_since, group->ready.front().key.job); };
  JobGroup* oldest_of_others = nullptr;  // than the very long queues
  bool any_is_very_long = false;
  for (const BranchIndex leaf : waiting) {
    const UserQueue& user = state_.backlog.user_queue(leaf);
    JobGroup* oldest = oldest_of(user);
    const Time due = oldest->head_since + overdue_after;
    next_overdue_ = std::min(next_overdue_, due > now_ ? due : now_ + recheck_interval);
    const bool is_very_long = long_queues_.lead_of(user).has_value();
    any_is_very_long = any_is_very_long || is_very_long;
    const bool is_older =
        !is_very_long && (oldest_of_others == nullptr || oldest->head_since < oldest_of_others->head_since);
    if ((due > now_ && !is_older) || !may_be_overdue(*oldest)) {
      continue;
    }
    oldest_of_others = is_older ? oldest : oldest_of_others;
    if (due <= now_) {
      overdue_.push_back(oldest);
    }
  }
  std::ranges::sort(overdue_, {}, age_of);
  // A very long queue may have older jobs for months, so it keeps the oldest of the others waiting only so long.
  if (any_is_very_long && oldest_of_others != nullptr) {
    Time& since = oldest_of_others->head().edit_extra().oldest_since;
    since = std::min(since, now_);
    if (const auto other = std::ranges::find(overdue_, oldest_of_others);
        other != overdue_.end() && now_ - since >= overdue_after) {
      std::rotate(overdue_.begin(), other, other + 1);
    }
  }
}

// Age alone would turn long queues into first come, first served.
bool JobOrder::may_be_overdue(const JobGroup& group) {
  const UserQueue& user = *group.user_queue;
  return !state_.shapes.routes_of(group.shape_index).empty() && !long_queues_.runs_its_share(user, group.shape_index) &&
         long_queues_.lead_of(user).value_or(0) <= 0 &&
         (!long_queues_.takes_from_a_very_long_one(user, group.shape_index) ||
          long_queues_.is_covered_by_its_wait(group));
}

// The user has open shapes.
const FlatMap<OwnRank, UserQueue::Place>::Item& JobOrder::next_of(const UserQueue& user) const {
  return *std::ranges::find_if(user.order, [&](const auto& entry) { return is_open(user, entry.value.shape); });
}

JobOrder::Stage JobOrder::stage_of(const UserQueue& user) {
  if (!may_reserve(user)) {
    return Stage::without_shares;
  }
  if (!has_open_shapes(user)) {
    return Stage::by_usage_and_work;
  }
  const ShapeIndex next = next_of(user).value.shape;
  const bool is_over = long_queues_.has_used_its_share(user) || long_queues_.runs_its_share(user, next) ||
                       long_queues_.takes_from_a_very_long_one(user, next);
  return is_over ? Stage::over_share : Stage::by_usage_and_work;
}

bool JobOrder::may_reserve(const UserQueue& user) const { return state_.usage_tracker.tree()[user.leaf].entitled; }

// The user has open shapes.
FairShareHeap::Bid JobOrder::bid_of(const UserQueue& user) {
  const Stage stage = stage_of(user);
  const auto rate_of = [&](const Resources& held) {
    return charge_rate(held, state_.inventory.total(), state_.site.fairshare);
  };
  if (is_spare_) {
    const Principal& principal = *user.account->principal;
    return {std::to_underlying(stage), rate_of(total_of(principal.spare_loads).resources),
            principal.last_spare_start.time_since_epoch().count()};
  }
  const auto& [rank, next] = next_of(user);
  FairShareHeap::Bid bid{.stage = std::to_underlying(stage),
                         .tie_break = static_cast<std::int64_t>(std::to_underlying(rank.job))};
  if (const auto routes = state_.shapes.routes_of(next.shape); stage == Stage::by_usage_and_work && !routes.empty()) {
    bid.weight = rate_of(routes.front().size) * in_seconds(std::max(next.group->expected, least_expected));
  }
  return bid;
}

JobGroup* JobOrder::next(const Candidates& candidates_for) {
  while (true) {
    if (turn_) {
      if (JobGroup* group = next_in_turn()) {
        return group;
      }
      heap_->leave();
      turn_.reset();
    }
    const auto leaf = heap_->current();
    if (!leaf) {
      return nullptr;
    }
    const UserQueue& user = state_.backlog.user_queue(*leaf);
    begin_turn(user, candidates_for(user));
  }
}

void JobOrder::started() {
  const UserQueue& user = *turn_->user_queue;
  turn_->cursor->oldest_is_blocked = turn_->cursor->oldest_is_blocked && !turn_->is_at_oldest;
  turn_.reset();
  has_open_shapes(user) ? heap_->charged(bid_of(user)) : heap_->leave();
}

bool JobOrder::looks_at_blocked(const UserQueue& user) const {
  return blocked_seen_ < most_blocked_seen && cursors_[user.leaf].blocked_seen < most_blocked_seen_of_one_user &&
         may_reserve(user);
}

void JobOrder::begin_turn(const UserQueue& user, ShapeSet candidates) {
  Cursor& cursor = cursors_[user.leaf];
  candidates &= user.ready_shapes;
  candidates &= of_rank_;
  candidates -= user.limited_shapes;
  const std::uint32_t count = candidates.empty() ? 0 : candidates.count();
  const bool in_vain = count == 0 && !looks_at_blocked(user);
  turn_ = {&user, &cursor, in_vain ? user.order.end() : user.order.lower_bound(cursor.from), std::move(candidates),
           count};
  // Shorter jobs must not pass their owner's oldest for ever, also where that may not be overdue.
  if (!in_vain && !cursor.oldest_is_blocked && has_open_shapes(user)) {
    JobGroup* oldest = oldest_of(user);
    turn_->oldest = now_ - oldest->head_since >= own_oldest_first_after ? oldest : nullptr;
  }
}

JobGroup* JobOrder::next_in_turn() {
  auto& [user, cursor, place, candidates, candidates_left, oldest, is_at_oldest] = *turn_;
  is_at_oldest = oldest != nullptr;
  if (is_at_oldest) {
    cursor->oldest_is_blocked = true;  // unless it starts
    return std::exchange(oldest, nullptr);
  }
  const bool wants_blocked = looks_at_blocked(*user);
  while (place != user->order.end() && (candidates_left > 0 || wants_blocked)) {
    const auto& [rank, next] = *place++;
    const bool blocked = !candidates.contains(next.shape);
    if (blocked && (!wants_blocked || !is_open(*user, next.shape))) {
      continue;
    }
    candidates_left -= blocked ? 0 : 1;
    blocked_seen_ += blocked ? 1 : 0;
    cursor->blocked_seen += blocked ? 1 : 0;
    cursor->from = rank;
    if (place != user->order.end()) {
      __builtin_prefetch(place->value.group);
    }
    return next.group;
  }
  return nullptr;
}

}  // namespace allot::scheduling
