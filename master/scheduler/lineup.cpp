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
  const auto unlimited = [&](const auto& entry) { return !contender.limited_shapes.contains(entry.second.shape); };
  return std::ranges::find_if(contender.order, unlimited)->second.lane;
}

}  // namespace

Lineup::Lineup(Cluster& cluster, Time now) : cluster_(cluster), now_(now) {
  for (const BranchIndex leaf : cluster.backlog.waiting_leaves()) {
    Lane* lane = cluster.ledger.tree()[leaf].entitled ? foremost_lane(cluster.backlog.contender(leaf)) : nullptr;
    if (lane == nullptr) {
      continue;
    }
    if (const Time due = lane->head().seniority.since + patience; due > now) {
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
    if (const auto leaf = turns_->current()) {
      Contender& contender = cluster_.backlog.contender(*leaf);
      if (Lane* lane = next_of(contender, hopeful_for(contender))) {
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
