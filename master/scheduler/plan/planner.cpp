#include "master/scheduler/plan/planner.h"

#include <algorithm>

namespace allot::scheduling {
namespace {

constexpr std::size_t most_reservations = 8;
constexpr std::size_t most_remembered = 2 * most_reservations;
// A run that ends early may allow an earlier reservation. Each start or end pays for this much of a new search, so
// small clusters search every time, and large ones keep a reservation that is safe but perhaps late.
constexpr std::uint64_t effort_per_change = 512;
constexpr std::int64_t likely_ends_per_change = 64;

bool takes_the_tightest_of_like_nodes(const Need& need) {
  const PartNeed& part = need.parts.front();
  return need.summary.plain && part.part.tasks == 1 && need.preferred.empty() && part.required.empty() &&
         part.groups.empty();
}

}  // namespace

void Freed::add(const Placement& held, const Inventory& inventory) {
  shared.give(Allotment{.counted = held.allotments.front().counted});
  for (std::size_t at = 0; at < held.nodes.size(); ++at) {
    nodes.try_emplace(held.nodes[at], inventory[held.nodes[at]].free).first->second.give(held.allotments[at]);
  }
}

void Freed::add_cpus(const Placement& held, const Inventory& inventory) {
  for (std::size_t at = 0; at < held.nodes.size(); ++at) {
    nodes.try_emplace(held.nodes[at], inventory[held.nodes[at]].free).first->second.cpus +=
        held.allotments[at].resources.cpus;
  }
}

void Planner::begin_round() {
  in_force_.clear();
  reserved_.clear();
  no_fit_.clear();
  no_fit_on_any_node_.clear();
  cache_.remove_if([](const CachedReservation& cached) { return cached.job == JobId{}; });
  while (cache_.size() > most_remembered) {
    cache_.pop_back();
  }
}

const Planner::CachedReservation* Planner::reserve(JobId job, const Need& need, bool overdue, Time now) {
  if (in_force_.size() >= most_reservations || rival_of(need) != nullptr ||
      std::ranges::count(in_force_, job, &CachedReservation::job) > 0 ||
      !need.nodes.intersects(inventory_.available())) {
    return nullptr;
  }
  auto cached = std::ranges::find_if(cache_, [&](auto& old) { return old.job == job && old.pool == need.nodes; });
  if (cached == cache_.end()) {
    cached = cache_.insert(cached, {.job = job, .pool = need.nodes, .scarce = need.summary.scarce});
  }
  if (!renew(*cached, need, nodes_to_reserve(*cached, need), overdue, now)) {
    cache_.erase(cached);
    return nullptr;
  }
  // Each job that passes by a wrong guess puts the end of a drain further off. But letting none pass wastes the nodes.
  constexpr Duration longest_guessing = std::chrono::days{1};
  cached->overdue_since = overdue ? std::min(cached->overdue_since, now) : cached->overdue_since;
  if (cached->reservation.start || (overdue && now - cached->overdue_since >= longest_guessing)) {
    cached->guess.reset();
  } else if (!cached->guess || cached->guess->lasts_for <= 0) {
    cached->guess = guess_for(cached->reservation, overdue, now);
  }
  cache_.splice(cache_.begin(), cache_, cached);
  reserved_ |= cached->reservation.nodes;
  return in_force_.emplace_back(&*cached);
}

// Where it shares a node, the job ahead will delay it, but no job behind it can.
NodeSet Planner::nodes_to_reserve(const CachedReservation& cached, const Need& need) const {
  NodeSet nodes = need.nodes & inventory_.available();
  if (!nodes.intersects(reserved_)) {
    return nodes;
  }
  NodeSet unreserved = nodes - reserved_;
  const bool will_do = still_holds(cached, unreserved) || place_on_empty(need, unreserved, inventory_);
  return will_do ? std::move(unreserved) : std::move(nodes);
}

// Nodes that have been emptied for a wide job are the only chance of wide jobs that are short. So these get a little
// time, which ends by the clock: then neither a later round nor a restart can add to it.
Time Planner::overdue_start(const Reservation& earliest, const Need& need) const {
  using TwoHours = std::chrono::duration<std::int64_t, std::ratio<7200>>;
  const Time later = std::chrono::ceil<TwoHours>(*earliest.start);
  const auto stays_open = [&](NodeIndex node) {
    return inventory_.window_in_the_way(node, later, deadline_of(later, need.time_limit), need.pass) == nullptr;
  };
  return std::ranges::all_of(earliest.placement.nodes, stays_open) ? later : *earliest.start;
}

void Planner::forget(JobId job) {
  for (CachedReservation& cached : cache_) {
    if (cached.job == job) {
      cached.job = {};
    }
  }
}

void Planner::note_taken(const Placement& run, Time deadline) {
  for (CachedReservation& cached : cache_) {
    cached.reservation.note_taken(run, deadline);
    cached.note_change();
    for (std::size_t i = 0; i < run.nodes.size(); ++i) {
      if (deadline != at_will && cached.guess && cached.guess->spare.contains(run.nodes[i])) {
        cached.guess->spare.at(run.nodes[i]).take(run.allotments[i]);
      }
      if (deadline != at_will && cached.pool.contains(run.nodes[i])) {
        cached.overtaken += run.allotments[i].resources.cpus;
      }
    }
  }
}

void Planner::note_given(const Placement& run, Time deadline) {
  for (CachedReservation& cached : cache_) {
    cached.reservation.note_given(run, deadline);
    cached.note_change();
  }
}

std::optional<Placement> Planner::place_now(const Need& need, const NodeSet& nodes, Time now) {
  const Time end = deadline_of(now, need.time_limit);
  if (need.cpus > inventory_.vacant_cpus() || too_large(need, nodes, now, end)) {
    return std::nullopt;
  }
  NodeResources shared = inventory_.shared_free();
  NodeSet open = nodes & inventory_.vacant();
  for (const CachedReservation* cached : in_force_) {
    if (cached->reservation.outlasted_by(end)) {
      shared.limit_to(cached->reservation.shared_spare);
      if (need.pass.own.empty()) {
        open -= cached->reservation.exhausted;
      }
    }
  }
  open &= *need.summary.nodes;
  const MinimumNeed& minimum = need.summary.minimum;
  if (takes_the_tightest_of_like_nodes(need)) {
    keep_tightest(need, open, now, end);
  }
  for (const NodeIndex node : open) {
    if (need.parts.size() == 1 && !minimum.might_use(inventory_.available(node))) {
      open.erase(node);
    }
  }
  const auto available_on = [&](NodeIndex node) { return opening_on(node, need, now, end).available; };
  return place(need, {open, std::cref(available_on), shared.counted}, inventory_);
}

std::optional<Placement> Planner::place_after(const Freed& freed, const Need& need, const NodeSet& nodes, Time now,
                                              std::optional<Time> likely_end) {
  const Time end = deadline_of(now, need.time_limit);
  const NodeResources shared = unreserved_of(freed.shared, end);
  NodeSet open = inventory_.vacant();
  for (const auto& [node, resources] : freed.nodes) {
    open.insert(node);
  }
  open &= nodes;
  open &= inventory_.available();
  const auto available_on = [&](NodeIndex node) {
    const auto found = freed.nodes.find(node);
    return opening_on(node, found == freed.nodes.end() ? inventory_[node].free : found->second, need, now, end,
                      likely_end)
        .available;
  };
  return place(need, {open, std::cref(available_on), shared.counted}, inventory_);
}

std::optional<Placement> Planner::place_by_guess(const Need& need, Time likely_end, Time now) {
  const Time end = deadline_of(now, need.time_limit);
  const auto might_use = [&](NodeIndex node, const FreeResources& free) {
    return need.parts.size() > 1 || (need.summary.minimum.might_use(free) && need.summary.nodes->contains(node));
  };
  const auto available_on = [&](NodeIndex node) {
    return might_use(node, inventory_.available(node))
               ? opening_on(node, inventory_[node].free, need, now, end, likely_end).available
               : nullptr;
  };
  const auto has_room = [&](const auto& entry) {
    const auto& [node, spare] = entry;
    return might_use(node, inventory_.available(node)) && might_use(node, inventory_[node].free_resources_of(spare));
  };
  const auto opens_more = [&](const CachedReservation* cached) {
    return cached->guess && (likely_end <= cached->guess->start || std::ranges::any_of(cached->guess->spare, has_room));
  };
  if (std::ranges::none_of(in_force_, opens_more)) {
    return std::nullopt;
  }
  const NodeResources shared = unreserved_of(inventory_.shared_free(), end);
  return place(need, {inventory_.vacant(), std::cref(available_on), shared.counted}, inventory_);
}

std::optional<Time> Planner::latest_guess() const {
  std::optional<Time> latest;
  for (const CachedReservation* cached : in_force_) {
    latest = cached->guess ? std::max(latest, std::optional{cached->guess->start}) : latest;
  }
  return latest;
}

NodeResources Planner::unreserved_of(NodeResources shared, Time end) const {
  for (const CachedReservation* cached : in_force_) {
    if (cached->reservation.outlasted_by(end)) {
      shared.limit_to(cached->reservation.shared_spare);
    }
  }
  return shared;
}

// So that place() need not weigh each of a thousand like nodes for the commonest kind of job.
void Planner::keep_tightest(const Need& need, NodeSet& open, Time now, Time end) const {
  const MinimumNeed& minimum = need.summary.minimum;
  pool_ = open;
  pool_ &= inventory_.in_free_cpu_index();
  pool_ -= reserved_;
  pool_ -= inventory_.partly_booked();
  open -= pool_;
  const FreeCpuIndex& free_cpu_index = inventory_.free_cpu_index();
  for (auto place = pool_.empty() ? free_cpu_index.end() : free_cpu_index.begin(); place != free_cpu_index.end();) {
    const auto [memory, cpus, node] = place->key;
    if (cpus < minimum.on_each_node.cpus) {
      place = free_cpu_index.lower_bound({memory, minimum.on_each_node.cpus});
    } else if (pool_.contains(node) && minimum.might_use(inventory_.available(node)) &&
               inventory_.window_in_the_way(node, now, end, need.pass) == nullptr &&
               has_free_slot(minimum, inventory_[node])) {
      open.insert(node);
      place = free_cpu_index.lower_bound({memory + Megabytes{1}});
    } else {
      ++place;
    }
  }
}

Planner::Opening Planner::opening_on(NodeIndex node, const NodeResources& free, const Need& need, Time now, Time end,
                                     std::optional<Time> likely_end) {
  // What others have reserved for after a booking does not keep its users out of it.
  const std::optional<Time> booked = need.pass.own.empty() ? std::nullopt : inventory_.booked_until(node, need.pass);
  Opening opening{&free};
  bool counts_on_room = false;
  for (const CachedReservation* cached : in_force_) {
    const Reservation& reservation = cached->reservation;
    const Guess* guess = likely_end && cached->guess ? &*cached->guess : nullptr;
    if (!reservation.nodes.contains(node) || !reservation.outlasted_by(end) ||
        (booked && reservation.start >= booked) || (guess != nullptr && *likely_end <= guess->start)) {
      continue;
    }
    const Time start = reservation.start.value_or(Time::min());
    const bool by_guess = guess != nullptr && guess->spare.contains(node);
    if (!by_guess && reservation.exhausted.contains(node)) {
      return {nullptr, start};
    }
    unreserved_ = *opening.available;
    if (by_guess) {
      unreserved_.limit_to(guess->spare.at(node));
    } else {
      reservation.limit(unreserved_, node, inventory_[node], need.summary.minimum);
    }
    opening = {&unreserved_, std::max(opening.outlasting, start)};
    counts_on_room = counts_on_room || (need.summary.minimum.leaves_room && reservation.room.contains(node));
  }
  // That reservation counts on the run's leaving room for every free card, also for those that another has reserved.
  if (counts_on_room) {
    unreserved_.cards = free.cards;
  }
  const auto [available, window] = inventory_.unbooked(node, *opening.available, now, end, need.pass);
  return {available, window == nullptr ? opening.outlasting : std::max(opening.outlasting, window->start)};
}

bool Planner::too_large(const Need& need, const NodeSet& nodes, Time now, Time end) {
  const NeedSummary& summary = need.summary;
  const bool is_like_others = !summary.has_pass;  // bookings are open to some jobs and not to others
  const MinimumNeed& minimum = summary.minimum;
  pool_ = *summary.nodes;
  pool_ &= nodes;
  if (is_like_others && no_fit_.rule_out(minimum, pool_, end)) {
    return true;
  }
  std::uint64_t slots = 0;
  std::uint32_t usable = 0;
  Time outlasting = Time::min();
  for (const NodeIndex node : pool_& inventory_.vacant()) {
    if (!minimum.might_use(inventory_.available(node))) {
      continue;
    }
    const Opening opening = opening_on(node, need, now, end);
    outlasting = std::max(outlasting, opening.outlasting);
    if (const FreeResources available =
            opening.available == nullptr ? FreeResources{} : inventory_[node].free_resources_of(*opening.available);
        minimum.might_use(available)) {
      slots += minimum.most_slots(available);
      if (++usable >= minimum.nodes && slots >= minimum.tasks) {
        return false;
      }
    }
  }
  if (is_like_others) {
    no_fit_.add(minimum, pool_, outlasting);
  }
  return true;
}

std::optional<Placement> Planner::place_regardless(const Need& need, Time now) const {
  const Time end = deadline_of(now, need.time_limit);
  const auto available_on = [&](NodeIndex node) {
    return inventory_.unbooked(node, inventory_[node].free, now, end, need.pass).available;
  };
  NodeSet open = inventory_.vacant() & *need.summary.nodes;
  if (takes_the_tightest_of_like_nodes(need)) {
    keep_tightest(need, open, now, end);
  }
  return place(need, {open, std::cref(available_on), inventory_.shared_free().counted}, inventory_);
}

const Planner::CachedReservation* Planner::rival_of(const Need& need) const {
  const auto rival = std::ranges::find_if(in_force_, [&](const CachedReservation* other) {
    return other->scarce == need.summary.scarce && other->pool == *need.summary.nodes;
  });
  return rival == in_force_.end() ? nullptr : *rival;
}

bool Planner::has_a_slot(const MinimumNeed& minimum, const NodeSet& nodes, const auto& has_slot_on) {
  if (no_fit_on_any_node_.rule_out(minimum.on_one_node(), nodes)) {
    return false;
  }
  bool might_have = false;
  // What stands free is most likely reserved, so those nodes are tried first.
  for (const NodeSet* among : {&std::as_const(reserved_), &nodes}) {
    pool_ = *among;
    pool_ &= inventory_.vacant();
    for (const NodeIndex node : pool_) {
      if (minimum.might_use(inventory_.available(node)) && nodes.contains(node)) {
        might_have = true;
        if (has_slot_on(inventory_[node])) {
          return true;
        }
      }
    }
  }
  if (!might_have) {
    no_fit_on_any_node_.add(minimum.on_one_node(), nodes);
  }
  return false;
}

bool Planner::might_be_hindering(const Need& need) {
  const NeedSummary& summary = need.summary;
  if (in_force_.empty() || need.cpus > inventory_.vacant_cpus() ||
      (!summary.nodes->intersects(reserved_) && need.shared.empty())) {
    return false;
  }
  if (summary.plain) {
    return has_a_slot(summary.minimum, *summary.nodes,
                      [&](const Node& node) { return has_free_slot(summary.minimum, node); });
  }
  return std::ranges::all_of(need.parts, [this](const PartNeed& part) {
    return has_a_slot(part.minimum, part.nodes,
                      [&](const Node& node) { return task_slots(part, node, node.free) > 0; });
  });
}

bool Planner::still_holds(const CachedReservation& cached, const NodeSet& nodes) const {
  return cached.service_version == inventory_.service_version() && cached.reservation.nodes.within(nodes) &&
         !cached.reservation.broken();
}

bool Planner::renew(CachedReservation& cached, const Need& need, const NodeSet& nodes, bool overdue, Time now) const {
  const bool drain = !cached.reservation.start;
  if (still_holds(cached, nodes) && cached.changes * effort_per_change < cached.effort) {
    return !drain || renew_drain(cached, need, nodes, now);
  }
  Timeline::Search search = timeline_.earliest(need, nodes, now);
  if (search.found) {
    cached.reservation = *std::move(search.found);
    cached.reservation.start = overdue ? overdue_start(cached.reservation, need) : cached.reservation.start;
  } else if (!renew_drain(cached, need, nodes, now)) {
    return false;
  }
  cached.service_version = inventory_.service_version();
  cached.effort = search.effort;
  cached.changes = 0;
  return true;
}

// Those outside the drain that could stand in at once for one that it still waits for.
NodeSet Planner::nodes_with_room_for(const Reservation& drain, const NodeSet& nodes) const {
  NodeSet found;
  for (std::size_t at = 0; at < drain.placement.nodes.size(); ++at) {
    const Allotment& wanted = drain.placement.allotments[at];
    if (drain.spare.at(drain.placement.nodes[at]).overdrawn_for(wanted)) {
      for (const NodeIndex node : nodes - drain.nodes) {
        found.put(node, (inventory_.available(node).free + inventory_[node].used_by_spare).covers(wanted.resources));
      }
      break;
    }
  }
  return found;
}

// Nobody knows when a run without a limit ends, and the chosen nodes may hold one that never does. So once the rest
// of the pool has turned over twice, other nodes are drained instead, and those are given twice as long.
bool Planner::renew_drain(CachedReservation& cached, const Need& need, const NodeSet& nodes, Time now) const {
  Reservation& current = cached.reservation;
  // While the nodes drained, it may have become too late to finish before they close.
  const auto stays_open = [&](NodeIndex node) {
    return inventory_.window_in_the_way(node, now, deadline_of(now, need.time_limit), need.pass) == nullptr;
  };
  const bool draining =
      !current.start && still_holds(cached, nodes) && std::ranges::all_of(current.placement.nodes, stays_open);
  if (draining && cached.overtaken <= cached.tolerance) {
    const NodeSet ready = nodes_with_room_for(current, nodes);
    if (ready.empty()) {
      return true;
    }
    cached.stuck -= ready;
  } else if (draining) {
    for (std::size_t i = 0; i < current.placement.nodes.size(); ++i) {
      const NodeIndex node = current.placement.nodes[i];
      if (current.spare.at(node).overdrawn_for(current.placement.allotments[i])) {
        cached.stuck.insert(node);
      }
    }
    cached.tolerance += cached.tolerance;
    cached.overtaken = {};
  } else if (!cached.tolerance) {
    for (const NodeIndex node : nodes) {
      cached.tolerance += inventory_[node].capacity.cpus * 2;
    }
    cached.overtaken = {};
  }
  auto drain = timeline_.drain(need, nodes - cached.stuck, now);
  if (!drain && !cached.stuck.empty()) {
    cached.stuck.clear();
    drain = timeline_.drain(need, nodes, now);
  }
  if (!drain) {
    return false;
  }
  current = *std::move(drain);
  cached.guess.reset();
  return true;
}

// A wrong guess about what will be left over costs the job a whole run of another, so an overdue one leaves nothing.
Planner::Guess Planner::guess_for(const Reservation& drain, bool overdue, Time now) const {
  Guess guess{.start = now};
  std::unordered_map<NodeIndex, const Allotment*> lacking;
  for (std::size_t at = 0; at < drain.placement.nodes.size(); ++at) {
    const NodeIndex node = drain.placement.nodes[at];
    NodeResources& spare = guess.spare[node] = inventory_[node].free;
    spare.take(drain.placement.allotments[at]);
    if (spare.overdrawn_for(drain.placement.allotments[at])) {
      lacking[node] = &drain.placement.allotments[at];
    }
  }
  const std::vector<LikelyEnds::End> ends = likely_ends_.on(drain.nodes, now);
  for (auto end = ends.begin(); end != ends.end() && !lacking.empty(); ++end) {
    guess.start = end->time;
    NodeResources& spare = guess.spare.at(end->node);
    spare.give(*end->held);
    if (const auto wanted = lacking.find(end->node); wanted != lacking.end() && !spare.overdrawn_for(*wanted->second)) {
      lacking.erase(wanted);
    }
  }
  std::erase_if(guess.spare, [&](const auto& entry) { return overdue || entry.second.cpus <= Cpus{}; });
  guess.lasts_for = std::ssize(ends) / likely_ends_per_change;
  return guess;
}

}  // namespace allot::scheduling
