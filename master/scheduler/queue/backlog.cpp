#include "master/scheduler/queue/backlog.h"

namespace allot::scheduling {

void Backlog::assign(Entry& entry, Shape& shape) {
  const bool ready = entry.ready;
  if (entry.lane != nullptr) {
    remove(entry);
  }
  Contender& contender = contenders_[entry.account->leaf];
  contender.leaf = entry.account->leaf;
  contender.person = entry.account->person;
  Lane& lane = contender.lanes[shape.index];
  if (lane.members++ == 0) {
    lane.contender = &contender;
    lane.shape = &shape;
    ++shape.lanes;
  }
  entry.lane = &lane;
  set_ready(entry, ready);
}

void Backlog::remove(Entry& entry) {
  set_ready(entry, false);
  Lane& lane = *std::exchange(entry.lane, nullptr);
  if (--lane.members == 0) {
    --lane.shape->lanes;
    lane.contender->lanes.erase(lane.shape->index);
  }
}

void Backlog::set_ready(Entry& entry, bool ready) {
  if (std::exchange(entry.ready, ready) == ready) {
    return;
  }
  Lane& lane = *entry.lane;
  Contender& contender = *lane.contender;
  const ShapeIndex shape = lane.shape->index;
  const Entry* old_head = lane.ready.empty() ? nullptr : &lane.head();
  if (ready) {
    lane.ready.insert(lane.ready.end(), &entry);
  } else {
    lane.ready.erase(&entry);
  }
  const Entry* new_head = lane.ready.empty() ? nullptr : &lane.head();
  if (new_head == old_head) {
    return;
  }
  if (old_head != nullptr) {
    contender.order.erase(old_head->rank());
  } else {
    shapes_.add_ready_lane(*lane.shape);
    contender.ready_shapes.insert(shape);
  }
  if (new_head != nullptr) {
    contender.order.emplace(new_head->rank(), Contender::Place{&lane, shape});
  } else {
    shapes_.remove_ready_lane(*lane.shape);
    contender.ready_shapes.erase(shape);
    contender.limited_shapes.erase(shape);
  }
  waiting_.put(contender.leaf, !contender.order.empty());
}

void Backlog::lift_limits(const Person& person) {
  for (const auto& entry : person.accounts) {
    if (const auto found = contenders_.find(entry.second->leaf); found != contenders_.end()) {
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
