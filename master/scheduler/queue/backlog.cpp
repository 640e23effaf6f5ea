#include "master/scheduler/queue/backlog.h"

#include <algorithm>

namespace allot::scheduling {

void Backlog::assign(Entry& entry, Shape& shape) {
  const bool ready = entry.ready;
  if (entry.lane != nullptr) {
    remove(entry);
  }
  Contender& contender = contenders_[entry.account->leaf];
  contender.leaf = entry.account->leaf;
  contender.account = entry.account;
  Lane& lane = contender.lanes[shape.index];
  if (lane.members++ == 0) {
    lane.contender = &contender;
    lane.shape = &shape;
    lane.shape_index = shape.index;
    ++shape.lanes;
  }
  entry.lane = &lane;
  count_tasks(entry, 1);
  set_ready(entry, ready);
}

void Backlog::remove(Entry& entry) {
  set_ready(entry, false);
  count_tasks(entry, -1);
  Lane& lane = *std::exchange(entry.lane, nullptr);
  if (--lane.members == 0) {
    --lane.shape->lanes;
    lane.contender->lanes.erase(ShapeIndex{lane.shape_index});
  }
}

void Backlog::set_ready(Entry& entry, bool ready) {
  const bool was_ready = std::exchange(entry.ready, ready);
  if (!was_ready && !ready) {
    return;
  }
  Lane& lane = *entry.lane;
  Contender& contender = *lane.contender;
  const auto head_rank = [&] { return lane.ready.empty() ? std::nullopt : std::optional(lane.ready.front().key); };
  const auto old_head = head_rank();
  if (ready != was_ready) {
    ready ? lane.ready.insert(entry.rank(), &entry) : lane.ready.erase(entry.rank());
  }
  const auto new_head = head_rank();
  if (new_head && (new_head != old_head || new_head == entry.rank())) {
    const Entry& head = lane.head();
    lane.head_since = head.seniority.since;
    lane.head_tasks = std::min<std::uint64_t>(head.pending.task_count(), head.extra().array_limit.value_or(UINT32_MAX));
  }
  if (new_head == old_head) {
    return;
  }
  const ShapeIndex shape = lane.shape_index;
  if (old_head) {
    contender.order.erase(*old_head);
  } else {
    shapes_.add_ready_lane(*lane.shape);
    contender.ready_shapes.insert(shape);
  }
  if (new_head) {
    contender.order.insert(*new_head, {&lane, shape});
  } else {
    shapes_.remove_ready_lane(*lane.shape);
    contender.ready_shapes.erase(shape);
    contender.limited_shapes.erase(shape);
  }
  waiting_.put(contender.leaf, !contender.order.empty());
}

void Backlog::count_tasks(const Entry& entry, std::int64_t sign) {
  entry.lane->pending += sign * entry.pending.task_count();
  entry.lane->held += sign * entry.held.task_count();
}

Backlog::Renumbering Backlog::renumbering() const {
  Renumbering leaves;
  BitSet taken;
  for (const auto& [leaf, contender] : contenders_) {
    leaves.resize(std::max<std::size_t>(leaves.size(), leaf + 1));
    if (const BranchIndex next = contender.account->leaf; !taken.contains(next)) {
      taken.insert(next);
      leaves[leaf] = next;
    }
  }
  return leaves;
}

void Backlog::renumber(const Renumbering& leaves) {
  auto before = std::exchange(contenders_, {});
  waiting_.clear();
  for (BranchIndex leaf = 0; leaf < leaves.size(); ++leaf) {
    if (const auto next = leaves[leaf]) {
      auto contender = before.extract(leaf);
      contender.key() = contender.mapped().leaf = *next;
      waiting_.put(*next, !contender.mapped().order.empty());
      contenders_.insert(std::move(contender));
    }
  }
  lift_all_limits();
}

void Backlog::lift_limits(const Person& person) {
  for (const BranchIndex leaf : person.leaves) {
    if (const auto found = contenders_.find(leaf); found != contenders_.end()) {
      found->second.limited_shapes.clear();
    }
  }
}

void Backlog::lift_all_limits() {
  for (auto& entry : contenders_) {
    entry.second.limited_shapes.clear();
  }
}

}  // namespace allot::scheduling
