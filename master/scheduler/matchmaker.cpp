#include "master/scheduler/matchmaker.h"

namespace allot::scheduling {

std::optional<std::string> limit_in_the_way(const Person& person, const Route& route, const Resources& more) {
  const auto load = person.loads.find(route.queue->name);
  return limit_exceeded(*route.queue, load == person.loads.end() ? Load{} : load->second, more);
}

Matchmaker::Matchmaker(Cluster& cluster, Planner& planner, Time now)
    : cluster_(cluster), planner_(planner), now_(now), hopeful_(cluster.shapes.worth_trying()), lineup_(cluster, now) {
  planner.begin_round();
}

std::optional<Start> Matchmaker::next() {
  if (std::exchange(just_started_, false)) {
    lineup_.started();
    hopeful_ &= cluster_.shapes.ready();
  }
  // Reservations only matter while something else might start.
  while (!hopeful_.empty() && !cluster_.inventory.vacant().empty()) {
    Lane* lane = lineup_.next(hopeful_);
    if (lane == nullptr) {
      break;
    }
    if (auto start = consider(*lane)) {
      just_started_ = true;
      return start;
    }
  }
  return std::nullopt;
}

std::vector<Matchmaker::Ahead> Matchmaker::advance_to(const Lane& lane) {
  std::vector<Ahead> ahead;
  while (true) {
    hopeful_.insert(lane.shape->index);
    Lane* next = lineup_.next(hopeful_);
    if (next == nullptr || next == &lane) {
      return ahead;
    }
    ahead.push_back({&next->head(), lineup_.overdue()});
    consider(*next);
  }
}

std::optional<Start> Matchmaker::consider(Lane& lane) {
  Shape& shape = *lane.shape;
  const Person& person = *lane.contender->person;
  const bool hopeful = hopeful_.contains(shape.index);
  const std::vector<Route>& routes = cluster_.shapes.resolve(shape).routes;
  const Route* blocked = nullptr;
  std::size_t limited = 0;
  bool fits_for_others = false;  // what stops this user need not stop the next
  bool has_room = false;
  for (const Route& route : routes) {
    if (limit_in_the_way(person, route, route.least)) {
      ++limited;
      continue;
    }
    auto placement = hopeful ? planner_.place_now(route.need, now_) : std::nullopt;
    if (!placement) {
      blocked = blocked == nullptr ? &route : blocked;
      has_room =
          has_room || (hopeful && planner_.could_hinder(route.need) && planner_.place_regardless(route.need, now_));
    } else if (limit_in_the_way(person, route, placement->total())) {
      fits_for_others = true;
    } else {
      return Start{&lane.head(), &route, *std::move(placement)};
    }
  }
  held_back_ = held_back_ || has_room;
  if (limited == routes.size()) {
    // With no route at all it is passed over likewise, so that it does not stand in for its owner's foremost job.
    lane.contender->limited_shapes.insert(shape.index);
  }
  if (hopeful && limited == 0 && !fits_for_others) {
    hopeful_.erase(shape.index);
    if (!has_room) {
      cluster_.shapes.note_no_room(shape);
    }
  }
  if (blocked != nullptr && lineup_.may_reserve() && !hopeful_.empty()) {
    planner_.reserve(lane.head().id, blocked->need, now_);
  }
  return std::nullopt;
}

}  // namespace allot::scheduling
