#include "master/scheduler/matchmaker.h"

#include <algorithm>

namespace allot::scheduling {

std::optional<std::string> limit_in_the_way(const Person& person, const Route& route, const Resources& more) {
  const SiteQueue& queue = *route.queue;
  if (!queue.max_running_per_user && !queue.max_cpus_per_user && !queue.max_gpus_per_user) {
    return std::nullopt;
  }
  const auto load = person.loads.find(queue.name);
  return limit_exceeded(queue, load == person.loads.end() ? Load{} : load->second, more);
}

Matchmaker::Matchmaker(Cluster& cluster, Planner& planner, Time now)
    : cluster_(cluster),
      planner_(planner),
      now_(now),
      hopeful_(cluster.shapes.worth_trying()),
      hopeful_left_(hopeful_.count()),
      lineup_(cluster, now) {
  planner.begin_round();
}

std::optional<Start> Matchmaker::next() {
  if (std::exchange(just_started_, false)) {
    lineup_.started();
    hopeful_ &= cluster_.shapes.ready();
    hopeful_left_ = hopeful_.count();
    last_leeway_.reset();
  }
  // Reservations only matter while something else might start.
  while (hopeful_left_ > 0 && !cluster_.inventory.vacant().empty()) {
    Lane* lane = lineup_.next([this](const Contender& user) { return hopeful_for(user); });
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
    hopeful_left_ += hopeful_.contains(lane.shape_index) ? 0 : 1;
    hopeful_.insert(lane.shape_index);  // so that those ahead go on reserving
    Lane* next = lineup_.next([&](const Contender& user) {
      ShapeSet hopeful = hopeful_for(user);
      hopeful.insert(lane.shape_index);
      return hopeful;
    });
    if (next == nullptr || next == &lane) {
      return ahead;
    }
    ahead.push_back({&next->head(), lineup_.overdue()});
    consider(*next);
  }
}

ShapeSet Matchmaker::hopeful_for(const Contender& user) {
  const auto closed = crowded_out_.empty() ? crowded_out_.end() : crowded_out_.find(leeway_of(user));
  return closed == crowded_out_.end() ? hopeful_ : hopeful_ - closed->second;
}

Matchmaker::Leeway Matchmaker::leeway_of(const Contender& user) {
  constexpr double well_ahead = 0.005;
  if (!last_leeway_ || last_leeway_->first != &user) {
    const double lead = lineup_.lead_of(user);
    const bool has_share = lead > 0 || lineup_.runs_full_share(user);
    last_leeway_ = {&user, lead > well_ahead ? Leeway::gap_only : has_share ? Leeway::short_jobs : Leeway::full};
  }
  return last_leeway_->second;
}

std::optional<Start> Matchmaker::consider(Lane& lane) {
  const ShapeIndex shape = lane.shape_index;
  const Route* blocked = nullptr;
  Verdict best = Verdict::no_room;
  bool all_limited = true;
  for (const Route& route : cluster_.shapes.routes_of(shape)) {
    Placement placement;
    const Verdict verdict = try_route(lane, route, placement);
    if (verdict == Verdict::starts) {
      return Start{&lane.head(), &route, std::move(placement)};
    }
    best = std::min(best, verdict);
    all_limited = all_limited && verdict == Verdict::limited;
    blocked = blocked == nullptr && verdict >= Verdict::held_back ? &route : blocked;
    held_back_ = held_back_ || verdict == Verdict::held_back || verdict == Verdict::crowded_out;
  }
  if (best == Verdict::crowded_out) {
    crowded_out_[leeway_of(*lane.contender)].insert(shape);
  }
  if (all_limited) {
    lane.contender->limited_shapes.insert(shape);
  }
  if (best >= Verdict::held_back && hopeful_.contains(shape)) {
    hopeful_.erase(shape);
    --hopeful_left_;
    if (best == Verdict::no_room) {
      cluster_.shapes.note_no_room(shape);
    }
  }
  if (blocked != nullptr && lineup_.may_reserve() && hopeful_left_ > 0) {
    wait_for(lane, *blocked);
  }
  return std::nullopt;
}

Matchmaker::Verdict Matchmaker::try_route(const Lane& lane, const Route& route, Placement& placement) {
  const Person& person = *lane.contender->account->person;
  if (limit_in_the_way(person, route, route.least)) {
    return Verdict::limited;
  }
  if (!hopeful_.contains(lane.shape_index)) {
    return Verdict::no_room;
  }
  const Need& need = route.need;
  const Reservation* crowded = crowded_reservation(need);
  const Leeway leeway = crowded == nullptr ? Leeway::full : leeway_of(*lane.contender);
  if (leeway != Leeway::full && crowded->outlasted_by(deadline_of(now_, need.time_limit))) {
    return planner_.might_be_hindering(need) ? Verdict::crowded_out : Verdict::no_room;
  }
  auto found = planner_.place_now(need, leeway == Leeway::gap_only ? crowded->nodes : *need.outline.nodes, now_);
  if (!found && !planner_.might_be_hindering(need)) {
    return Verdict::no_room;
  }
  if (!found) {
    return leeway == Leeway::gap_only ? Verdict::crowded_out : Verdict::held_back;
  }
  if (limit_in_the_way(person, route, found->total())) {
    return Verdict::rounded_past_limit;
  }
  placement = *std::move(found);
  return Verdict::starts;
}

const Reservation* Matchmaker::crowded_reservation(const Need& need) const {
  const auto found = crowds_.empty() ? crowds_.end() : crowds_.find(planner_.rival_of(need));
  return found != crowds_.end() && found->second.pressing() ? &found->first->reservation : nullptr;
}

void Matchmaker::wait_for(const Lane& lane, const Route& route) {
  const Planner::Booking* booking = planner_.rival_of(route.need);
  if (booking == nullptr) {
    planner_.reserve(lane.ready.front().key.job, route.need, now_);
    booking = planner_.rival_of(route.need);
  }
  if (booking == nullptr) {
    return;
  }
  const auto [entry, added] = crowds_.try_emplace(booking);
  Crowd& crowd = entry->second;
  for (const NodeIndex node : added ? booking->pool & cluster_.inventory.available() : NodeSet{}) {
    crowd.capacity += cluster_.inventory[node].capacity.cpus;
    crowd.free += cluster_.inventory[node].free.cpus;
  }
  const auto runs = static_cast<std::int64_t>(lane.head_tasks + lane.ready.size() - 1);
  crowd.waiting = std::min(crowd.waiting + std::min(route.least.cpus, crowd.capacity) * runs, crowd.capacity * 3);
}

}  // namespace allot::scheduling
