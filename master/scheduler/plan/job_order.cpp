#include "master/scheduler/plan/job_order.h"

#include <algorithm>
#include <tuple>

namespace allot::scheduling {
namespace {

// So many jobs that are known not to fit are considered for a reservation.
constexpr int most_blocked_seen = 64;
constexpr int most_blocked_seen_of_one_user = 16;

constexpr Duration overdue_after = std::chrono::days{2};
constexpr Duration recheck_interval = std::chrono::hours{1};

}  // namespace

JobOrder::JobOrder(SchedulerState& state, RankedShapes of_rank, Time now)
    : state_(state),
      of_rank_(std::move(of_rank.shapes)),
      is_spare_(of_rank.rank == state.site.tier(spare_tier)->rank),
      now_(now),
      cursors_(state.usage_tracker.tree().size()) {
  for (const BranchIndex leaf : state.backlog.waiting_leaves()) {
    waiting_.put(leaf, state.backlog.user_queue(leaf).ready_shapes.intersects(of_rank_));
  }
  for (const BranchIndex leaf : waiting_) {
    JobGroup* group = !is_spare_ && state.usage_tracker.tree()[leaf].entitled
                          ? first_open_group(state.backlog.user_queue(leaf))
                          : nullptr;
    if (group == nullptr) {
      continue;
    }
    if (const Time due = group->head_since + overdue_after; due > now) {
      next_overdue_ = std::min(next_overdue_, due);
    } else if (is_overdue(*group)) {
      overdue_.push_back(group);
    } else {
      next_overdue_ = std::min(next_overdue_, now + recheck_interval);
    }
  }
  std::ranges::sort(overdue_, std::greater{},
                    [](const JobGroup* group) { return std::pair(group->head().seniority.since, group->head().id); });
}

// Those of this rank that no limit holds back.
ShapeSet JobOrder::open_shapes(const UserQueue& user_queue) const {
  return (user_queue.ready_shapes & of_rank_) - user_queue.limited_shapes;
}

JobGroup* JobOrder::first_open_group(const UserQueue& user_queue) const {
  const ShapeSet open = open_shapes(user_queue);
  const auto is_open = [&](const auto& entry) { return open.contains(entry.value.shape); };
  return open.empty() ? nullptr : std::ranges::find_if(user_queue.order, is_open)->value.group;
}

JobGroup* JobOrder::next(const Candidates& candidates_for) {
  if (stage_ == Stage::overdue) {
    if (!overdue_.empty()) {
      JobGroup* group = overdue_.back();
      overdue_.pop_back();
      return group;
    }
    begin(Stage::by_share);
  }
  while (true) {
    if (turn_) {
      if (JobGroup* group = next_in_turn()) {
        return group;
      }
      is_spare_ ? yet_to_come_.erase(turn_->user_queue->leaf) : heap_->leave();
      turn_.reset();
    } else if (const auto leaf = whose_turn()) {
      const UserQueue& user_queue = state_.backlog.user_queue(*leaf);
      begin_turn(user_queue, candidates_for(user_queue));
    } else if (stage_ == Stage::by_share && state_.site.fairshare.zero_shares == ZeroShares::idle) {
      begin(Stage::without_shares);
    } else {
      return nullptr;
    }
  }
}

std::optional<BranchIndex> JobOrder::whose_turn() {
  if (!is_spare_) {
    return heap_->current();
  }
  std::optional<std::tuple<double, Time, BranchIndex>> least;
  for (const BranchIndex leaf : yet_to_come_) {
    const Principal& user = *state_.backlog.user_queue(leaf).account->principal;
    Load running;
    for (const auto& [queue, load] : user.spare_loads) {
      running += load;
    }
    const std::tuple own{charge_rate(running.resources, state_.inventory.total(), state_.site.fairshare),
                         user.last_spare_start, leaf};
    least = std::min(own, least.value_or(own));
  }
  return least ? std::optional{std::get<BranchIndex>(*least)} : std::nullopt;
}

void JobOrder::started() {
  turn_.reset();
  if (stage_ != Stage::overdue && !is_spare_) {
    heap_->charged();
  }
}

bool JobOrder::runs_full_share(const UserQueue& user_queue) {
  const auto cpus = static_cast<double>(state_.inventory.total().cpus.value);
  return state_.usage_tracker.tree()[user_queue.leaf].meter.rate >= share_of(user_queue.leaf) * cpus;
}

double JobOrder::lead_of(const UserQueue& user_queue) {
  const double share = share_of(user_queue.leaf);
  return waiting_usage_ > 0 ? state_.usage_tracker.tree().usage_of(user_queue.leaf, now_) / waiting_usage_ - share : 0;
}

void JobOrder::sum_waiting_shares() {
  const ShareTree& tree = state_.usage_tracker.tree();
  waiting_shares_.resize(tree.size());
  BitSet counted;
  for (const BranchIndex leaf : state_.backlog.waiting_leaves() & waiting_) {
    if (!tree[leaf].entitled) {
      continue;
    }
    waiting_usage_ += tree.usage_of(leaf, now_);
    for (BranchIndex branch = leaf; branch != ShareTree::root && !counted.contains(branch);
         branch = tree[branch].parent) {
      counted.insert(branch);
      waiting_shares_[tree[branch].parent] += tree[branch].shares;
    }
  }
}

double JobOrder::share_of(BranchIndex leaf) {
  const ShareTree& tree = state_.usage_tracker.tree();
  if (waiting_shares_.empty()) {
    sum_waiting_shares();
  }
  double share = tree[leaf].entitled ? 1 : 0;
  for (BranchIndex branch = leaf; share > 0 && branch != ShareTree::root; branch = tree[branch].parent) {
    share *= tree[branch].shares / waiting_shares_[tree[branch].parent];
  }
  return share;
}

// Past usage must not keep a job waiting for weeks. But age alone would turn a standing backlog into first come, first
// served. So an old job is overdue only if its owner has had less than their share while it waited, and is running
// no more than it would take: that lets through a job or two at a time, and never more than the share.
bool JobOrder::is_overdue(const JobGroup& group) {
  const std::vector<Route>& routes = state_.shapes.resolve(*group.shape).routes;
  const ShareTree& tree = state_.usage_tracker.tree();
  const BranchIndex leaf = group.user_queue->leaf;
  const Seniority& seniority = group.head().seniority;
  const double left = tree.decay().left_after(now_ - seniority.since);
  const double own = tree.usage_of(leaf, now_) - seniority.own_usage * left;
  const double all = tree.usage_of(ShareTree::root, now_) - seniority.all_usage * left;
  return !routes.empty() && own <= share_of(leaf) * all &&
         tree[leaf].meter.rate <= charge_rate(routes.front().least, state_.inventory.total(), state_.site.fairshare);
}

bool JobOrder::looks_at_blocked(const Cursor& cursor) const {
  return may_reserve() && blocked_seen_ < most_blocked_seen && cursor.blocked_seen < most_blocked_seen_of_one_user;
}

void JobOrder::begin_turn(const UserQueue& user_queue, ShapeSet candidates) {
  Cursor& cursor = cursors_[user_queue.leaf];
  const ShapeSet open = open_shapes(user_queue);
  candidates &= open;
  const bool in_vain = looks_at_blocked(cursor) ? open.empty() : candidates.empty();
  turn_ = {&user_queue, &cursor, in_vain ? user_queue.order.end() : user_queue.order.lower_bound(cursor.from),
           std::move(candidates)};
}

JobGroup* JobOrder::next_in_turn() {
  auto& [user_queue, cursor, place, candidates] = *turn_;
  const bool wants_blocked = looks_at_blocked(*cursor);
  while (place != user_queue->order.end()) {
    const auto& [rank, next] = *place++;
    const bool blocked = !candidates.contains(next.shape);
    if (blocked &&
        (!wants_blocked || !of_rank_.contains(next.shape) || user_queue->limited_shapes.contains(next.shape))) {
      continue;
    }
    blocked_seen_ += blocked ? 1 : 0;
    cursor->blocked_seen += blocked ? 1 : 0;
    cursor->from = rank;
    if (place != user_queue->order.end()) {
      __builtin_prefetch(place->value.group);
    }
    return next.group;
  }
  return nullptr;
}

void JobOrder::begin(Stage stage) {
  stage_ = stage;
  const ShareTree& tree = state_.usage_tracker.tree();
  heap_.emplace(tree, now_, state_.usage_tracker.horizon());
  for (const BranchIndex leaf : state_.backlog.waiting_leaves() & waiting_) {
    if (tree[leaf].entitled != (stage == Stage::by_share)) {
      continue;
    }
    if (is_spare_) {
      yet_to_come_.insert(leaf);
    } else {
      heap_->enter(leaf, std::to_underlying(state_.backlog.user_queue(leaf).order.front().key.job));
    }
  }
}

}  // namespace allot::scheduling
