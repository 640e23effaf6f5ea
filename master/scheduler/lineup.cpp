#include "master/scheduler/lineup.h"

#include <algorithm>
#include <cstdlib>

namespace allot::scheduling {
namespace {

// So many jobs that are known not to fit are considered for a reservation.
constexpr int most_blocked_seen = 64;
constexpr int most_blocked_seen_of_one_user = 16;

constexpr Duration least_patience = std::chrono::hours{12};
constexpr Duration most_patience = std::chrono::hours{96};

// The fraction of the cluster that is due to a leaf, among those who are waiting.
class Entitlements {
 public:
  Entitlements(const ShareTree& tree, const BitSet& waiting) : tree_(tree), contested_(tree.size()) {
    BitSet counted;
    for (const BranchIndex leaf : waiting) {
      for (BranchIndex branch = leaf; branch != ShareTree::root && !counted.contains(branch);
           branch = tree[branch].parent) {
        counted.insert(branch);
        contested_[tree[branch].parent] += tree[branch].shares;
      }
    }
  }

  [[nodiscard]] double of(BranchIndex leaf) const {
    double fraction = 1;
    for (BranchIndex branch = leaf; branch != ShareTree::root; branch = tree_[branch].parent) {
      fraction *= tree_[branch].shares / contested_[tree_[branch].parent];
    }
    return fraction;
  }

 private:
  const ShareTree& tree_;
  std::vector<double> contested_;
};

// A user who gets nothing is overdue once their share of the time that they have waited would pay for the job. So
// past usage cannot keep a job waiting for weeks, and yet nobody gets more than their share by being overdue.
Duration patience_for(const Route& route, double entitlement, const Cluster& cluster) {
  const double rate = charge_rate(route.least, cluster.inventory.total(), cluster.site.fairshare);
  const double income = entitlement * static_cast<double>(cluster.inventory.total().cpus.value);
  const double seconds = income > 0 ? rate * in_seconds(route.need.time_limit.value_or(most_patience)) / income : 0;
  const std::chrono::duration<double> bounded{std::min(seconds, in_seconds(most_patience))};
  return std::max(std::chrono::duration_cast<Duration>(bounded), least_patience);
}

Time neglected_since(const Lane& lane) {
  return std::max(lane.head().ready_since, lane.contender->person->last_served);
}

}  // namespace

Lane* foremost_lane(const Contender& contender) {
  if (contender.ready_shapes.within(contender.limited_shapes)) {
    return nullptr;
  }
  const auto unlimited = [&](const auto& entry) { return !contender.limited_shapes.contains(entry.second.shape); };
  return std::ranges::find_if(contender.order, unlimited)->second.lane;
}

Lineup::Lineup(Cluster& cluster, Time now) : cluster_(cluster), now_(now) {
  const ShareTree& tree = cluster.ledger.tree();
  std::optional<Entitlements> entitlements;
  for (const BranchIndex leaf : cluster.backlog.waiting_leaves()) {
    Lane* lane = tree[leaf].entitled ? foremost_lane(cluster.backlog.contender(leaf)) : nullptr;
    if (lane == nullptr) {
      continue;
    }
    Time due = neglected_since(*lane) + least_patience;
    if (const auto& routes = cluster.shapes.resolve(*lane->shape).routes; due <= now && !routes.empty()) {
      if (!entitlements) {
        entitlements.emplace(tree, cluster.backlog.waiting_leaves());
      }
      due = neglected_since(*lane) + patience_for(routes.front(), entitlements->of(leaf), cluster);
    }
    if (due <= now) {
      overdue_.push_back(lane);
    } else {
      next_overdue_ = std::min(next_overdue_, due);
    }
  }
  std::ranges::sort(overdue_, std::greater{},
                    [](const Lane* lane) { return std::pair(lane->head().ready_since, lane->head().id); });
}

Lane* Lineup::next(const ShapeSet& hopeful) {
  if (stage_ == Stage::overdue) {
    if (!overdue_.empty()) {
      Lane* lane = overdue_.back();
      overdue_.pop_back();
      return lane;
    }
    begin(Stage::by_share);
  }
  while (true) {
    if (const auto leaf = turns_->current()) {
      if (Lane* lane = next_of(cluster_.backlog.contender(*leaf), hopeful)) {
        return lane;
      }
      turns_->leave();
    } else if (stage_ == Stage::by_share && cluster_.site.fairshare.zero_shares == ZeroShares::idle) {
      begin(Stage::without_shares);
    } else {
      return nullptr;
    }
  }
}

void Lineup::started() {
  if (stage_ != Stage::overdue) {
    cursors_[*turns_->current()].again = true;
    turns_->charged();
  }
}

Lane* Lineup::next_of(Contender& contender, const ShapeSet& hopeful) {
  Cursor& cursor = cursors_[contender.leaf];
  const auto curious = [&] {
    return may_reserve() && blocked_seen_ < most_blocked_seen && cursor.blocked_seen < most_blocked_seen_of_one_user;
  };
  const ShapeSet open = contender.ready_shapes - contender.limited_shapes;
  if (!(curious() ? !open.empty() : open.intersects(hopeful))) {
    return nullptr;
  }
  auto place = contender.order.begin();
  if (cursor.last) {
    place = std::exchange(cursor.again, false) ? contender.order.lower_bound(*cursor.last)
                                               : contender.order.upper_bound(*cursor.last);
  }
  for (; place != contender.order.end(); ++place) {
    const ShapeIndex shape = place->second.shape;
    if (open.contains(shape) && (hopeful.contains(shape) || curious())) {
      if (!hopeful.contains(shape)) {
        ++blocked_seen_;
        ++cursor.blocked_seen;
      }
      cursor.last = place->first;
      return place->second.lane;
    }
  }
  return nullptr;
}

void Lineup::begin(Stage stage) {
  stage_ = stage;
  const ShareTree& tree = cluster_.ledger.tree();
  turns_.emplace(tree, now_, cluster_.ledger.horizon());
  for (const BranchIndex leaf : cluster_.backlog.waiting_leaves()) {
    if (tree[leaf].entitled == (stage == Stage::by_share)) {
      turns_->enter(leaf, std::to_underlying(cluster_.backlog.contender(leaf).order.begin()->first.job));
    }
  }
}

}  // namespace allot::scheduling
