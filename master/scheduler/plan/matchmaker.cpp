#include "master/scheduler/plan/matchmaker.h"

#include <algorithm>
#include <span>

namespace allot::scheduling {

namespace {

Load load_under(const SiteLimit& limit, const Principal& principal, const UsageTracker& users) {
  Load total;
  const auto add = [&](const Principal& one) {
    for (const auto& [queue, load] : one.loads) {
      total += load;
    }
  };
  if (!limit.together) {
    add(principal);
    return total;
  }
  for (const auto& [name, other] : users.principals()) {
    if (limit.concerns(other.user)) {
      add(other);
    }
  }
  return total;
}

}  // namespace

std::optional<std::string> limit_in_the_way(const SchedulerState& state, const Principal& principal, const Route& route,
                                            const Resources& more) {
  for (const SiteLimit* limit : route.has_limits ? std::span{route.limits} : std::span<const SiteLimit* const>{}) {
    if (const auto most = limit_exceeded(*limit, load_under(*limit, principal, state.usage_tracker), more)) {
      return "the site allows " + *most;
    }
  }
  const SiteQueue& queue = *route.queue;
  if (!queue.max_running_per_user && !queue.max_cpus_per_user && !queue.max_gpus_per_user) {
    return std::nullopt;
  }
  const auto load_in = [&](const auto& loads) { return loads.contains(queue.name) ? loads.at(queue.name) : Load{}; };
  Load load = load_in(principal.loads);
  load += route.is_spare ? load_in(principal.spare_loads) : Load{};
  const auto most = limit_exceeded(queue, load, more);
  return most ? std::optional{fmt::format("queue {} allows {}", queue.name, *most)} : std::nullopt;
}

Matchmaker::Matchmaker(SchedulerState& state, Planner& planner, Time now)
    : state_(state),
      planner_(planner),
      now_(now),
      candidates_(state.shapes.worth_trying(!state.yielding.empty())),
      candidates_left_(candidates_.count()),
      ranks_(state.shapes.ready_by_rank()) {
  std::ranges::reverse(ranks_);
  planner.begin_round();
}

JobGroup* Matchmaker::next_group(const JobOrder::Candidates& candidates) {
  while (true) {
    if (JobGroup* group = order_ ? order_->next(candidates) : nullptr; group != nullptr || ranks_.empty()) {
      return group;
    }
    order_.emplace(state_, std::move(ranks_.back()), now_);
    ranks_.pop_back();
    next_overdue_ = std::min(next_overdue_, order_->next_overdue());
    last_allowance_.reset();
  }
}

std::optional<Start> Matchmaker::next() {
  if (std::exchange(just_started_, false)) {
    order_->started();
    victims_.reset();
    candidates_ &= state_.shapes.ready();
    candidates_left_ = candidates_.count();
    last_allowance_.reset();
  }
  // Reservations only matter while something else might start.
  while (candidates_left_ > 0 && !(state_.inventory.vacant().empty() && state_.yielding.empty())) {
    JobGroup* group = next_group([this](const UserQueue& user) { return candidates_for(user); });
    if (group == nullptr) {
      break;
    }
    if (auto start = consider(*group)) {
      just_started_ = true;
      return start;
    }
  }
  return std::nullopt;
}

std::vector<Matchmaker::Ahead> Matchmaker::advance_to(const JobGroup& group) {
  std::vector<Ahead> ahead;
  while (true) {
    candidates_left_ += candidates_.contains(group.shape_index) ? 0 : 1;
    candidates_.insert(group.shape_index);  // so that those ahead go on reserving
    JobGroup* next = next_group([&](const UserQueue& user) {
      ShapeSet candidates = candidates_for(user);
      candidates.insert(group.shape_index);
      return candidates;
    });
    if (next == nullptr || next == &group) {
      return ahead;
    }
    ahead.push_back({&next->head(), order_->overdue()});
    consider(*next);
  }
}

ShapeSet Matchmaker::candidates_for(const UserQueue& user) {
  const auto closed = no_allowance_.empty() ? no_allowance_.end() : no_allowance_.find(allowance_of(user));
  return closed == no_allowance_.end() ? candidates_ : candidates_ - closed->second;
}

Matchmaker::BackfillAllowance Matchmaker::allowance_of(const UserQueue& user) {
  constexpr double well_ahead = 0.005;
  if (!last_allowance_ || last_allowance_->first != &user) {
    const double lead = order_->lead_of(user);
    const bool has_share = lead > 0 || order_->runs_full_share(user);
    last_allowance_ = {&user, lead > well_ahead ? BackfillAllowance::gap_only
                              : has_share       ? BackfillAllowance::short_jobs
                                                : BackfillAllowance::full};
  }
  return last_allowance_->second;
}

std::optional<Start> Matchmaker::consider(JobGroup& group) {
  const ShapeIndex shape = group.shape_index;
  const Route* blocked = nullptr;
  Verdict best = Verdict::no_fit;
  bool all_limited = true;
  for (const Route& route : state_.shapes.routes_of(shape)) {
    Start start{.route = &route};
    const Verdict verdict = try_route(group, route, start);
    if (verdict == Verdict::starts) {
      start.job = &group.head();
      return start;
    }
    best = std::min(best, verdict);
    all_limited = all_limited && verdict == Verdict::limited;
    blocked = blocked == nullptr && verdict >= Verdict::held_back ? &route : blocked;
    held_back_ = held_back_ || verdict == Verdict::held_back || verdict == Verdict::no_allowance;
  }
  if (best == Verdict::no_allowance) {
    no_allowance_[allowance_of(*group.user_queue)].insert(shape);
  }
  if (all_limited) {
    group.user_queue->limited_shapes.insert(shape);
  }
  if (best >= Verdict::held_back && candidates_.contains(shape)) {
    candidates_.erase(shape);
    --candidates_left_;
    if (best == Verdict::no_fit) {
      state_.shapes.note_no_fit(shape);
    }
  }
  if (blocked != nullptr && !blocked->is_spare && order_->may_reserve() && candidates_left_ > 0) {
    wait_for(group, *blocked);
  }
  return std::nullopt;
}

Matchmaker::Verdict Matchmaker::try_route(const JobGroup& group, const Route& route, Start& start) {
  const Principal& principal = *group.user_queue->account->principal;
  if (limit_in_the_way(state_, principal, route, route.least)) {
    return Verdict::limited;
  }
  if (!candidates_.contains(group.shape_index)) {
    return Verdict::no_fit;
  }
  if (!route.is_spare) {
    return try_among_others(group, route, start);
  }
  // It delays nobody, so no reservation concerns it.
  auto found = planner_.place_regardless(route.need, now_);
  if (!found || limit_in_the_way(state_, principal, route, found->total())) {
    return found ? Verdict::rounded_past_limit : Verdict::no_fit;
  }
  start.placement = widest(*std::move(found), route, principal, *route.need.summary.nodes);
  return Verdict::starts;
}

// Null if no run would yield to it.
const VictimSearch* Matchmaker::victims_for(const Route& route) {
  if (state_.yielding.empty()) {
    return nullptr;
  }
  if (!victims_ || victims_->rank() != route.tier->rank) {
    victims_.emplace(state_, planner_, route.tier->rank, now_);
  }
  return victims_->has_candidates() ? &*victims_ : nullptr;
}

Matchmaker::Verdict Matchmaker::try_among_others(const JobGroup& group, const Route& route, Start& start) {
  const Principal& principal = *group.user_queue->account->principal;
  const Need& need = route.need;
  const auto might_be_hindered = [&] {
    return planner_.might_be_hindering(need) || (!planner_.in_force().empty() && victims_for(route) != nullptr);
  };
  const Reservation* contended = contended_reservation(need);
  const BackfillAllowance allowance = contended == nullptr ? BackfillAllowance::full : allowance_of(*group.user_queue);
  if (allowance != BackfillAllowance::full && contended->outlasted_by(deadline_of(now_, need.time_limit))) {
    return might_be_hindered() ? Verdict::no_allowance : Verdict::no_fit;
  }
  const NodeSet& nodes = allowance == BackfillAllowance::gap_only ? contended->nodes : *need.summary.nodes;
  auto found = planner_.place_now(need, nodes, now_);
  if (const VictimSearch* search = found ? nullptr : victims_for(route)) {
    if (std::optional<Preemption> preemption = search->find(need, nodes)) {
      found = std::move(preemption->placement);
      start.victims = std::move(preemption->victims);
    }
  }
  if (!found && !might_be_hindered()) {
    return Verdict::no_fit;
  }
  if (!found) {
    return allowance == BackfillAllowance::gap_only ? Verdict::no_allowance : Verdict::held_back;
  }
  if (limit_in_the_way(state_, principal, route, found->total())) {
    return Verdict::rounded_past_limit;
  }
  start.placement = start.victims.empty() ? widest(*std::move(found), route, principal, nodes) : *std::move(found);
  return Verdict::starts;
}

// Halves the range of nodes that is in doubt.
Placement Matchmaker::widest(Placement found, const Route& route, const Principal& principal, const NodeSet& nodes) {
  std::uint32_t most = most_nodes_of(route.need.parts.front().part);
  while (found.nodes.size() < most) {
    most = std::min(most, nodes.count());
    const auto tried = static_cast<std::uint32_t>((found.nodes.size() + most + 1) / 2);
    auto wider = planner_.place_now(widened(route.need, tried), nodes, now_);
    if (wider && wider->nodes.size() > found.nodes.size() &&
        !limit_in_the_way(state_, principal, route, wider->total())) {
      found = *std::move(wider);
    } else {
      most = tried - 1;
    }
  }
  return found;
}

const Reservation* Matchmaker::contended_reservation(const Need& need) const {
  for (const NodeIndex node : need.summary.has_pass ? need.nodes : NodeSet{}) {
    if (state_.inventory.booked_until(node, need.pass)) {
      return nullptr;
    }
  }
  const auto found = contention_.empty() ? contention_.end() : contention_.find(planner_.rival_of(need));
  return found != contention_.end() && found->second.is_heavy() ? &found->first->reservation : nullptr;
}

void Matchmaker::wait_for(const JobGroup& group, const Route& route) {
  const Planner::CachedReservation* cached = planner_.rival_of(route.need);
  if (cached == nullptr) {
    planner_.reserve(group.ready.front().key.job, route.need, now_);
    cached = planner_.rival_of(route.need);
  }
  if (cached == nullptr) {
    return;
  }
  const auto [entry, added] = contention_.try_emplace(cached);
  Contention& contention = entry->second;
  for (const NodeIndex node : added ? cached->pool & state_.inventory.available() : NodeSet{}) {
    contention.capacity += state_.inventory[node].capacity.cpus;
    contention.free += state_.inventory[node].free.cpus;
  }
  const auto runs = static_cast<std::int64_t>(group.head_tasks + group.ready.size() - 1);
  contention.waiting =
      std::min(contention.waiting + std::min(route.least.cpus, contention.capacity) * runs, contention.capacity * 3);
}

}  // namespace allot::scheduling
