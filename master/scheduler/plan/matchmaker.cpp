#include "master/scheduler/plan/matchmaker.h"

#include <algorithm>
#include <span>

namespace allot::scheduling {

Load load_under(const SiteLimit& limit, const Principal& principal, const UsageTracker& users) {
  if (!limit.together) {
    return total_of(principal.loads);
  }
  Load total;
  for (const auto& [name, other] : users.principals()) {
    if (limit.concerns(other.user)) {
      total += total_of(other.loads);
    }
  }
  return total;
}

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
    : state_(state), planner_(planner), now_(now) {
  begin_round();
}

void Matchmaker::begin_round() {
  candidates_ = state_.shapes.worth_trying(!state_.yielding.empty());
  candidates_left_ = candidates_.count();
  ranks_ = state_.shapes.ready_by_rank();
  std::ranges::reverse(ranks_);
  held_by_drains_.clear();
  order_.reset();
  overdue_start_.reset();
  contentions_.clear();
  planner_.begin_round();
}

void Matchmaker::begin_rank() {
  order_.emplace(state_, std::move(ranks_.back()), now_);
  ranks_.pop_back();
  reconsider_at_ = std::min(reconsider_at_, order_->next_overdue());
  for (JobGroup* group : order_->overdue()) {
    if (planner_.rival_of(state_.shapes.routes_of(group->shape_index).front().need) != nullptr) {
      continue;
    }
    if (auto start = consider(*group, true)) {
      reserve(*group, *start->route, true);
      if (!overdue_start_) {
        overdue_start_ = std::move(start);
      }
    }
  }
}

JobGroup* Matchmaker::next_group() {
  const auto candidates = [this](const UserQueue& user) { return candidates_for(user); };
  while (true) {
    if (JobGroup* group = order_ ? order_->next(candidates) : nullptr; group != nullptr || ranks_.empty()) {
      return group;
    }
    begin_rank();
  }
}

std::optional<Start> Matchmaker::next() {
  if (std::exchange(just_started_, false)) {
    victims_.reset();
    if (overdue_start_) {
      begin_round();
    } else {
      order_->started();
      candidates_ &= state_.shapes.ready();
      candidates_left_ = candidates_.count();
    }
  }
  std::optional<Start> start;
  // Reservations only matter while something else might start.
  while (!start && has_candidates() && !(state_.inventory.vacant().empty() && state_.yielding.empty())) {
    JobGroup* group = next_group();
    if (group == nullptr || (overdue_start_ && overdue_start_->job->group == group)) {
      break;
    }
    start = consider(*group);
  }
  just_started_ = start || overdue_start_;
  return start ? std::move(start) : overdue_start_;
}

std::vector<Matchmaker::Ahead> Matchmaker::advance_to(const JobGroup& group) {
  const auto candidates = [&](const UserQueue& user) {
    ShapeSet shapes = candidates_for(user);
    shapes.insert(group.shape_index);
    return shapes;
  };
  std::vector<Ahead> ahead;
  while (!ranks_.empty()) {
    begin_rank();
    for (const JobGroup* overdue : order_->overdue()) {
      if (overdue == &group) {
        return ahead;
      }
      ahead.push_back({&overdue->head(), true});
    }
    while (true) {
      candidates_left_ += candidates_.contains(group.shape_index) ? 0 : 1;
      candidates_.insert(group.shape_index);  // so that those ahead go on reserving
      JobGroup* next = order_->next(candidates);
      if (next == &group) {
        return ahead;
      }
      if (next == nullptr) {
        break;
      }
      ahead.push_back({&next->head()});
      consider(*next);
    }
  }
  return ahead;
}

ShapeSet Matchmaker::candidates_for(const UserQueue& user) {
  ShapeSet candidates = candidates_;
  if (!held_by_drains_.empty()) {
    const Duration left = *planner_.latest_guess() - now_;
    for (const ShapeIndex shape : held_by_drains_& user.ready_shapes & user.by_run_time.within_about(left)) {
      candidates.put(shape, candidates.contains(shape) || user.groups.at(shape).expected <= left);
    }
  }
  for (const Contention& contention : contentions_) {
    if (order_->long_queues().lead_of(user) > contention.most_lead) {
      candidates -= contention.closed;
    }
  }
  if (overdue_start_ && overdue_start_->job->group->user_queue == &user) {
    candidates.insert(overdue_start_->job->group->shape_index);
  }
  return candidates;
}

std::optional<Start> Matchmaker::consider(JobGroup& group, bool overdue) {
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
    held_back_ = held_back_ || verdict == Verdict::held_back || verdict == Verdict::over_share;
  }
  if (best == Verdict::over_share && state_.shapes.routes_of(shape).size() == 1) {
    contention_against(*group.user_queue, state_.shapes.routes_of(shape).front().need)->closed.insert(shape);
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
  if (blocked != nullptr && !blocked->is_spare && order_->may_reserve(*group.user_queue) &&
      (has_candidates() || overdue)) {
    reserve(group, *blocked, overdue);
  }
  return std::nullopt;
}

Matchmaker::Verdict Matchmaker::try_route(const JobGroup& group, const Route& route, Start& start) {
  const Principal& principal = *group.user_queue->account->principal;
  if (limit_in_the_way(state_, principal, route, route.least)) {
    return Verdict::limited;
  }
  if (!candidates_.contains(group.shape_index)) {
    return held_by_drains_.contains(group.shape_index) ? try_by_guess(group, route, start) : Verdict::no_fit;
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

std::optional<Placement> Matchmaker::place_by_preemption(const Route& route, Start& start,
                                                         std::optional<Time> likely_end) {
  const VictimSearch* search = victims_for(route);
  auto preemption = search == nullptr ? std::nullopt : search->find(route.need, *route.need.summary.nodes, likely_end);
  if (!preemption) {
    return std::nullopt;
  }
  start.victims = std::move(preemption->victims);
  return std::move(preemption->placement);
}

Matchmaker::Verdict Matchmaker::try_among_others(const JobGroup& group, const Route& route, Start& start) {
  const Principal& principal = *group.user_queue->account->principal;
  const Need& need = route.need;
  if (contention_against(*group.user_queue, need) != nullptr) {
    return Verdict::over_share;
  }
  const NodeSet& nodes = *need.summary.nodes;
  auto found = planner_.place_now(need, nodes, now_);
  if (!found) {
    found = place_by_preemption(route, start);
  }
  if (!found) {
    const bool is_hindered =
        planner_.might_be_hindering(need) || (!planner_.in_force().empty() && victims_for(route) != nullptr);
    return is_hindered ? try_by_guess(group, route, start) : Verdict::no_fit;
  }
  if (limit_in_the_way(state_, principal, route, found->total())) {
    return Verdict::rounded_past_limit;
  }
  start.placement = start.victims.empty() ? widest(*std::move(found), route, principal, nodes) : *std::move(found);
  return Verdict::starts;
}

// For a shape that reservations hold back.
Matchmaker::Verdict Matchmaker::try_by_guess(const JobGroup& group, const Route& route, Start& start) {
  const std::optional<Time> latest = planner_.latest_guess();
  if (!latest || contention_against(*group.user_queue, route.need) != nullptr) {
    return Verdict::held_back;
  }
  const Time likely_end = group.is_timed ? now_ + std::max(group.expected, least_expected) : never;
  auto found = planner_.place_by_guess(route.need, likely_end, now_);
  if (!found) {
    found = place_by_preemption(route, start, likely_end);
  }
  if (!found) {
    held_by_drains_.put(group.shape_index, likely_end > *latest && now_ + least_expected <= *latest);
    return Verdict::held_back;
  }
  if (limit_in_the_way(state_, *group.user_queue->account->principal, route, found->total())) {
    return Verdict::rounded_past_limit;
  }
  start.placement = *std::move(found);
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

Matchmaker::Contention* Matchmaker::contention_against(const UserQueue& user, const Need& need) {
  const std::optional<double> lead = contentions_.empty() ? std::nullopt : order_->long_queues().lead_of(user);
  const auto found =
      lead ? std::ranges::find(contentions_, planner_.rival_of(need), &Contention::reservation) : contentions_.end();
  if (found == contentions_.end() || *lead <= found->most_lead) {
    return nullptr;
  }
  const Inventory& inventory = state_.inventory;
  for (const NodeIndex node : need.summary.has_pass ? need.nodes : NodeSet{}) {
    if (inventory.booked_until(node, need.pass)) {
      return nullptr;
    }
  }
  if (!found->is_busy) {
    Cpus used_beyond_free;
    for (const NodeIndex node : need.nodes & inventory.available()) {
      used_beyond_free += inventory[node].capacity.cpus - inventory[node].free.cpus * 2;
    }
    found->is_busy = used_beyond_free > Cpus{};
  }
  return *found->is_busy ? &*found : nullptr;
}

void Matchmaker::reserve(const JobGroup& group, const Route& route, bool overdue) {
  if (planner_.rival_of(route.need) != nullptr) {
    return;  // before the look at its head, which would miss the cache for every shape
  }
  const auto* reservation = planner_.reserve(group.ready.front().key.job, route.need, overdue, now_);
  if (const auto lead = reservation == nullptr ? std::nullopt : order_->long_queues().lead_of(*group.user_queue)) {
    contentions_.push_back({reservation, *lead + tolerated_lead});
  }
}

}  // namespace allot::scheduling
