#include "master/scheduler/queue/backlog.h"

#include <algorithm>

namespace allot::scheduling {

void Backlog::assign(ActiveJob& entry, Shape& shape) {
  const bool ready = entry.ready;
  if (entry.group != nullptr) {
    remove(entry);
  }
  UserQueue& user_queue = user_queues_[entry.account->leaf];
  user_queue.leaf = entry.account->leaf;
  user_queue.account = entry.account;
  JobGroup& group = user_queue.groups[shape.index];
  if (group.members++ == 0) {
    group.user_queue = &user_queue;
    group.shape = &shape;
    group.shape_index = shape.index;
    ++shape.groups;
  }
  entry.group = &group;
  count_tasks(entry, 1);
  set_ready(entry, ready);
}

void Backlog::remove(ActiveJob& entry) {
  set_ready(entry, false);
  count_tasks(entry, -1);
  JobGroup& group = *std::exchange(entry.group, nullptr);
  if (--group.members == 0) {
    --group.shape->groups;
    group.user_queue->groups.erase(ShapeIndex{group.shape_index});
  }
}

void Backlog::set_ready(ActiveJob& entry, bool ready) {
  const bool was_ready = std::exchange(entry.ready, ready);
  if (!was_ready && !ready) {
    return;
  }
  JobGroup& group = *entry.group;
  UserQueue& user_queue = *group.user_queue;
  const auto head_rank = [&] { return group.ready.empty() ? std::nullopt : std::optional(group.ready.front().key); };
  const auto old_head = head_rank();
  if (ready != was_ready) {
    ready ? group.ready.insert(entry.rank(), &entry) : group.ready.erase(entry.rank());
  }
  const auto new_head = head_rank();
  if (new_head && (new_head != old_head || new_head == entry.rank())) {
    const ActiveJob& head = group.head();
    group.head_since = head.seniority.since;
    group.head_tasks =
        std::min<std::uint64_t>(head.pending.task_count(), head.extra().array_limit.value_or(UINT32_MAX));
  }
  if (new_head == old_head) {
    return;
  }
  const ShapeIndex shape = group.shape_index;
  if (old_head) {
    user_queue.order.erase(*old_head);
  } else {
    shapes_.add_ready_group(*group.shape);
    user_queue.ready_shapes.insert(shape);
  }
  if (new_head) {
    user_queue.order.insert(*new_head, {&group, shape});
  } else {
    shapes_.remove_ready_group(*group.shape);
    user_queue.ready_shapes.erase(shape);
    user_queue.limited_shapes.erase(shape);
  }
  waiting_.put(user_queue.leaf, !user_queue.order.empty());
}

void Backlog::count_tasks(const ActiveJob& entry, std::int64_t sign) {
  entry.group->pending += sign * entry.pending.task_count();
  entry.group->held += sign * entry.held.task_count();
}

void Backlog::regroup(ActiveJobs& entries) {
  struct Move {
    ActiveJob* entry = nullptr;
    Shape* shape = nullptr;
    bool ready = false;
  };
  std::vector<Move> moves;
  const Renumbering leaves = renumbering();
  for (auto& [id, entry] : entries) {
    Shape* shape = entry.group->shape;
    if (Eligibility eligibility =
            shapes_.rules().eligibility_of(entry.account->principal->user, shape->eligibility.needs, id);
        eligibility != shape->eligibility) {
      shape = &shapes_.intern(shape->demand, std::move(eligibility));
    }
    if (shape != entry.group->shape || leaves[entry.group->user_queue->leaf] != entry.account->leaf) {
      ++shape->groups;  // so that it stays meanwhile
      moves.push_back({&entry, shape, entry.ready});
      remove(entry);
    }
  }
  renumber(leaves);
  for (const auto& [entry, shape, ready] : moves) {
    assign(*entry, *shape);
    set_ready(*entry, ready);
    --shape->groups;
  }
}

Backlog::Renumbering Backlog::renumbering() const {
  Renumbering leaves;
  BitSet taken;
  for (const auto& [leaf, user_queue] : user_queues_) {
    leaves.resize(std::max<std::size_t>(leaves.size(), leaf + 1));
    if (const BranchIndex next = user_queue.account->leaf; !taken.contains(next)) {
      taken.insert(next);
      leaves[leaf] = next;
    }
  }
  return leaves;
}

void Backlog::renumber(const Renumbering& leaves) {
  auto before = std::exchange(user_queues_, {});
  waiting_.clear();
  for (BranchIndex leaf = 0; leaf < leaves.size(); ++leaf) {
    if (const auto next = leaves[leaf]) {
      auto user_queue = before.extract(leaf);
      user_queue.key() = user_queue.mapped().leaf = *next;
      waiting_.put(*next, !user_queue.mapped().order.empty());
      user_queues_.insert(std::move(user_queue));
    }
  }
  lift_all_limits();
}

void Backlog::lift_limits(const Principal& principal) {
  for (const BranchIndex leaf : principal.leaves) {
    if (const auto found = user_queues_.find(leaf); found != user_queues_.end()) {
      found->second.limited_shapes.clear();
    }
  }
}

void Backlog::lift_all_limits() {
  for (auto& entry : user_queues_) {
    entry.second.limited_shapes.clear();
  }
}

}  // namespace allot::scheduling
