#include "master/scheduler/lineup.h"

#include <algorithm>

namespace allot::scheduling {
namespace {

// So many jobs that are known not to fit are considered for a reservation.
constexpr int most_blocked_seen = 64;
constexpr int most_blocked_seen_of_one_user = 16;

constexpr Duration patience = std::chrono::days{2};
constexpr Duration recheck_interval = std::chrono::hours{1};

// The user's first job that no queue's limit holds back.
Lane* foremost_lane(const Contender& contender) {
  if (contender.ready_shapes.within(contender.limited_shapes)) {
    return nullptr;
  }
  const auto unlimited = [&](const auto& entry) { return !contender.limited_shapes.contains(entry.value.shape); };
  return std::ranges::find_if(contender.order, unlimited)->value.lane;
}

}  // namespace

Lineup::Lineup(Cluster& cluster, Time now) : cluster_(cluster), now_(now), cursors_(cluster.ledger.tree().size()) {
  for (const BranchIndex leaf : cluster.backlog.waiting_leaves()) {
    Lane* lane = cluster.ledger.tree()[leaf].entitled ? foremost_lane(cluster.backlog.contender(leaf)) : nullptr;
    if (lane == nullptr) {
      continue;
    }
    if (const Time due = lane->head_since + patience; due > now) {
      next_overdue_ = std::min(next_overdue_, due);
    } else if (is_overdue(*lane)) {
      overdue_.push_back(lane);
    } else {
      next_overdue_ = std::min(next_overdue_, now + recheck_interval);
    }
  }
  std::ranges::sort(overdue_, std::greater{},
                    [](const Lane* lane) { return std::pair(lane->head().seniority.since, lane->head().id); });
}

Lane* Lineup::next(const Hopeful& hopeful_for) {
  if (stage_ == Stage::overdue) {
    if (!overdue_.empty()) {
      Lane* lane = overdue_.back();
      overdue_.pop_back();
      return lane;
    }
    begin(Stage::by_share);
  }
  while (true) {
    if (turn_) {
      if (Lane* lane = next_in_turn()) {
        return lane;
      }
      turn_.reset();
      turns_->leave();
    } else if (const auto leaf = turns_->current()) {
      const Contender& contender = cluster_.backlog.contender(*leaf);
      begin_turn(contender, hopeful_for(contender));
    } else if (stage_ == Stage::by_share && cluster_.site.fairshare.zero_shares == ZeroShares::idle) {
      begin(Stage::without_shares);
    } else {
      return nullptr;
    }
  }
}

void Lineup::started() {
  if (stage_ != Stage::overdue) {
    turn_.reset();
    turns_->charged();
  }
}

bool Lineup::runs_full_share(const Contender& contender) {
  const auto cpus = static_cast<double>(cluster_.inventory.total().cpus.value);
  return cluster_.ledger.tree()[contender.leaf].meter.rate >= share_of(contender.leaf) * cpus;
}

double Lineup::lead_of(const Contender& contender) {
  const double share = share_of(contender.leaf);
  return contestants_usage_ > 0 ? cluster_.ledger.tree().usage_of(contender.leaf, now_) / contestants_usage_ - share
                                : 0;
}

void Lineup::count_contest() {
  const ShareTree& tree = cluster_.ledger.tree();
  contested_.resize(tree.size());
  BitSet counted;
  for (const BranchIndex leaf : cluster_.backlog.waiting_leaves()) {
    if (!tree[leaf].entitled) {
      continue;
    }
    contestants_usage_ += tree.usage_of(leaf, now_);
    for (BranchIndex branch = leaf; branch != ShareTree::root && !counted.contains(branch);
         branch = tree[branch].parent) {
      counted.insert(branch);
      contested_[tree[branch].parent] += tree[branch].shares;
    }
  }
}

double Lineup::share_of(BranchIndex leaf) {
  const ShareTree& tree = cluster_.ledger.tree();
  if (contested_.empty()) {
    count_contest();
  }
  double share = tree[leaf].entitled ? 1 : 0;
  for (BranchIndex branch = leaf; share > 0 && branch != ShareTree::root; branch = tree[branch].parent) {
    share *= tree[branch].shares / contested_[tree[branch].parent];
  }
  return share;
}

// Past usage must not keep a job waiting for weeks. But age alone would turn a standing backlog into first come, first
// served. So an old job is overdue only if its owner has had less than their share while it waited, and is running
// no more than it would take: that lets through a job or two at a time, and never more than the share.
bool Lineup::is_overdue(const Lane& lane) {
  const std::vector<Route>& routes = cluster_.shapes.resolve(*lane.shape).routes;
  const ShareTree& tree = cluster_.ledger.tree();
  const BranchIndex leaf = lane.contender->leaf;
  const Seniority& seniority = lane.head().seniority;
  const double left = tree.decay().left_after(now_ - seniority.since);
  const double own = tree.usage_of(leaf, now_) - seniority.own_usage * left;
  const double all = tree.usage_of(ShareTree::root, now_) - seniority.all_usage * left;
  return !routes.empty() && own <= share_of(leaf) * all &&
         tree[leaf].meter.rate <=
             charge_rate(routes.front().least, cluster_.inventory.total(), cluster_.site.fairshare);
}

bool Lineup::is_curious(const Cursor& cursor) const {
  return may_reserve() && blocked_seen_ < most_blocked_seen && cursor.blocked_seen < most_blocked_seen_of_one_user;
}

void Lineup::begin_turn(const Contender& contender, ShapeSet hopeful) {
  Cursor& cursor = cursors_[contender.leaf];
  hopeful &= contender.ready_shapes;
  hopeful -= contender.limited_shapes;
  const bool in_vain = is_curious(cursor) ? contender.ready_shapes.within(contender.limited_shapes) : hopeful.empty();
  turn_ = {&contender, &cursor, in_vain ? contender.order.end() : contender.order.lower_bound(cursor.from),
           std::move(hopeful)};
}

Lane* Lineup::next_in_turn() {
  auto& [contender, cursor, place, hopeful] = *turn_;
  const bool curious = is_curious(*cursor);
  while (place != contender->order.end()) {
    const auto& [rank, next] = *place++;
    const bool blocked = !hopeful.contains(next.shape);
    if (blocked && (!curious || contender->limited_shapes.contains(next.shape))) {
      continue;
    }
    blocked_seen_ += blocked ? 1 : 0;
    cursor->blocked_seen += blocked ? 1 : 0;
    cursor->from = rank;
    if (place != contender->order.end()) {
      __builtin_prefetch(place->value.lane);
    }
    return next.lane;
  }
  return nullptr;
}

void Lineup::begin(Stage stage) {
  stage_ = stage;
  const ShareTree& tree = cluster_.ledger.tree();
  turns_.emplace(tree, now_, cluster_.ledger.horizon());
  for (const BranchIndex leaf : cluster_.backlog.waiting_leaves()) {
    if (tree[leaf].entitled == (stage == Stage::by_share)) {
      turns_->enter(leaf, std::to_underlying(cluster_.backlog.contender(leaf).order.front().key.job));
    }
  }
}

}  // namespace allot::scheduling
