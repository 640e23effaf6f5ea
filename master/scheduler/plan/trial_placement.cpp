#include "master/scheduler/plan/trial_placement.h"

#include <algorithm>

namespace allot::scheduling {
namespace {

std::optional<Placement> if_on_any_of(const NodeSet& nodes, std::optional<Placement> placement) {
  return placement && placement->node_set().intersects(nodes) ? std::move(placement) : std::nullopt;
}

std::int64_t copies_within(const Resources& room, const Resources& size) {
  const auto times = [](auto whole, auto part) { return part ? whole.value / part.value : INT64_MAX; };
  return std::min({times(room.cpus, size.cpus), times(room.memory, size.memory), times(room.gpus, size.gpus),
                   times(room.scratch, size.scratch)});
}

}  // namespace

TrialPlacement::TrialPlacement(const SchedulerState& state, Choice choice, Time now)
    : state_(state),
      inventory_(state.inventory),
      choice_(choice),
      now_(now),
      shared_(inventory_.shared_free()),
      vacant_(inventory_.vacant()),
      borrowed_{.coming = inventory_.borrowed() & vacant_} {
  for (const NodeIndex index : inventory_.provided()) {
    const Node& node = inventory_[index];
    if (!node.offer->drained.empty()) {
      continue;
    }
    Pool& pool = node.offer->is_borrowed() ? borrowed_ : own_;
    switch (node.provided()->presence) {
      case Presence::startable:
        pool.startable.insert(index);
        break;
      case Presence::requested:
        pool.coming.insert(index);
        break;
      case Presence::failing:
        failing_.insert(index);
        break;
      case Presence::joined:
        in_question_.put(index, node.offer->connected && !node.used.cpus);
        break;
      case Presence::paused:
        break;
    }
  }
  in_question_ |= own_.coming | own_.startable | borrowed_.coming | borrowed_.startable | failing_;
  for (const auto& [task, yielding] : state.yielding) {
    const Claim& claim = *yielding;
    for (std::size_t at = 0; claim.tier == spare_tier && at < claim.placement.nodes.size(); ++at) {
      if (const NodeIndex node = claim.placement.nodes[at]; inventory_.available().contains(node)) {
        available_on(node).give(claim.placement.allotments[at]);
        vacant_.insert(node);
      }
    }
  }
  for (const DeferredStart& start : state.deferred) {
    wanted_ |= start.claim.placement.node_set() & inventory_.provided();
  }
}

// The node that is being filled is tried first, so that most tasks cost one look.
std::optional<Placement> TrialPlacement::place_soon(JobId job, const Route& route) {
  const Placer place_on = [&](const NodeSet& nodes) { return place_now(job, route.need, nodes); };
  auto placement = place_on(filling_);
  if (!placement && route.need.nodes.intersects(inventory_.asleep())) {
    placement = place_on_own(route, place_on);
  }
  if (!placement && route.need.nodes.intersects(inventory_.borrowed())) {
    placement = place_on_borrowed(place_on);
  }
  return placement;
}

std::optional<Placement> TrialPlacement::place_on_own(const Route& route, const Placer& place_on) {
  if (auto placement = place_on(own_.coming)) {
    return placement;
  }
  const NodeSet beside = (vacant_ - inventory_.borrowed()) | own_.coming;
  auto placement = place_on(beside);
  if (!placement) {
    return start_fewest(route, beside, place_on);
  }
  // If the nodes that are up would do by themselves, something keeps it from them.
  return placement->node_set().intersects(own_.coming) ? placement : start_fewest(route, own_.coming, place_on);
}

// A job that spans borrowed nodes and the cluster's own is the last resort.
std::optional<Placement> TrialPlacement::place_on_borrowed(const Placer& place_on) {
  NodeSet nodes;
  for (const NodeSet* more : {&borrowed_.coming, &borrowed_.startable, &vacant_, &own_.coming, &own_.startable}) {
    if (more->within(nodes)) {
      continue;
    }
    if (auto placement = if_on_any_of(inventory_.borrowed(), place_on(nodes |= *more))) {
      return placement;
    }
  }
  return std::nullopt;
}

// `beside` alone is not enough.
std::optional<Placement> TrialPlacement::start_fewest(const Route& route, const NodeSet& beside,
                                                      const Placer& place_on) {
  auto best = place_on(beside | own_.startable);
  if (!best || choice_ == Choice::tightest) {
    return best;
  }
  const std::vector<NodeIndex> order = roomiest_first(route);
  std::size_t too_few = 0;
  for (std::size_t enough = order.size(); too_few + 1 < enough;) {
    const std::size_t tried = (too_few + enough) / 2;
    NodeSet nodes = beside;
    std::ranges::for_each(std::span{order}.first(tried), [&](NodeIndex node) { nodes.insert(node); });
    if (auto placement = place_on(nodes)) {
      best = std::move(placement);
      enough = tried;
    } else {
      too_few = tried;
    }
  }
  return best;
}

std::vector<NodeIndex> TrialPlacement::roomiest_first(const Route& route) const {
  std::vector<std::tuple<bool, std::int64_t, std::int64_t, std::size_t, NodeIndex>> keys;
  for (const NodeIndex index : (own_.startable - own_.coming) & route.need.nodes) {
    const Node& node = inventory_[index];
    bool is_required = false;
    std::int64_t slots = 0;
    Resources taken;  // which may depend on the node, as default memory does
    for (const PartNeed& part : route.need.parts) {
      is_required = is_required || part.required.contains(index);
      if (const std::uint32_t tasks = part.nodes.contains(index) ? task_slots(part, node, node.free) : 0; tasks > 0) {
        slots += tasks;
        taken += carve(part, tasks, 0, node, node.free).resources;
      }
    }
    const Resources kept = route.need.parts.front().leaves_room ? node.kept_for_cards(node.free) : Resources{};
    keys.emplace_back(!is_required, -slots, -copies_within(node.free.resources() - kept, taken),
                      node.hardware.gpus.size(), index);
  }
  std::ranges::sort(keys);
  return transformed(keys, [](const auto& key) { return std::get<NodeIndex>(key); });
}

std::optional<Placement> TrialPlacement::place_later(const Route& route) {
  const Placer place_on = [&](const NodeSet& nodes) { return place_when_free(route.need, nodes); };
  const NodeSet beside = (inventory_.available() - inventory_.borrowed()) | own_.coming;
  auto placement = place_on(beside);
  return placement ? placement : start_fewest(route, beside, place_on);
}

std::optional<Placement> TrialPlacement::place_on_failing(const Route& route) {
  if (!route.need.nodes.intersects(failing_ - wanted_)) {
    return std::nullopt;
  }
  if (auto placement = place_when_free(route.need, failing_ - wanted_)) {
    return placement;
  }
  const NodeSet all = (inventory_.available_or_asleep() - inventory_.borrowed()) | failing_;
  return if_on_any_of(failing_, place_when_free(route.need, all));
}

void TrialPlacement::take(const Placement& placement) {
  for (std::size_t at = 0; at < placement.nodes.size(); ++at) {
    available_on(placement.nodes[at]).take(placement.allotments[at]);
  }
  shared_.take(placement.allotments.front());
  keep(placement);
  filling_ = placement.node_set() & (own_.coming | borrowed_.coming);
}

void TrialPlacement::keep(const Placement& placement) {
  const NodeSet provided = placement.node_set() & inventory_.provided();
  wanted_ |= provided;
  own_.coming |= provided & own_.startable;
  borrowed_.coming |= provided & inventory_.borrowed();
}

// The job's other nodes are not started for the sake of one that may never come.
void TrialPlacement::retry(const Placement& placement) { wanted_ |= placement.node_set() & failing_; }

std::optional<Placement> TrialPlacement::place_now(JobId job, const Need& need, const NodeSet& nodes) {
  const Time end = deadline_of(now_, need.time_limit);
  const auto holds_back = [&](const Planner::CachedReservation& cached) {
    return cached.job != job && cached.job != JobId{} && cached.reservation.outlasted_by(end);
  };
  const auto open_on = [&](NodeIndex node) {
    const NodeResources* free = &available_on(node);
    for (const Planner::CachedReservation* cached : state_.planner.in_force()) {
      if (const Reservation& reservation = cached->reservation;
          reservation.nodes.contains(node) && holds_back(*cached)) {
        unreserved_ = *free;
        reservation.limit(unreserved_, node, inventory_[node], need.summary.minimum);
        free = &unreserved_;
      }
    }
    return inventory_.unbooked(node, *free, now_, end, need.pass).available;
  };
  // No further node helps a job whose licence is reserved for another.
  NodeResources shared = shared_;
  for (const Planner::CachedReservation* cached : state_.planner.in_force()) {
    if (holds_back(*cached)) {
      shared.limit_to(cached->reservation.shared_spare);
    }
  }
  return place(need, {nodes, std::cref(open_on), shared.counted}, inventory_);
}

std::optional<Placement> TrialPlacement::place_when_free(const Need& need, const NodeSet& nodes) const {
  const Time end = deadline_of(now_, need.time_limit);
  const auto idle_on = [&](NodeIndex node) {
    return inventory_.unbooked(node, inventory_[node].idle, now_, end, need.pass).available;
  };
  return place(need, {nodes, std::cref(idle_on), inventory_.shared_capacity().counted, true}, inventory_);
}

NodeResources& TrialPlacement::available_on(NodeIndex node) {
  return available_.try_emplace(node, inventory_[node].free).first->second;
}

}  // namespace allot::scheduling
