#include "master/scheduler/plan/victims.h"

#include <algorithm>
#include <set>
#include <tuple>
#include <unordered_set>

#include "common/text/lists.h"

namespace allot::scheduling {

bool is_in_the_way(const Claim& claim, const NodeSet& nodes, const Need& need) {
  const Counts& held = claim.placement.allotments.front().counted;
  return std::ranges::any_of(claim.placement.nodes, [&](NodeIndex node) { return nodes.contains(node); }) ||
         std::ranges::any_of(need.shared, [&](const auto& wanted) { return held.contains(wanted.first); });
}

VictimSearch::VictimSearch(const SchedulerState& state, Planner& planner, std::int64_t rank, Time now)
    : inventory_(state.inventory), planner_(planner), rank_(rank), now_(now) {
  // An order would not reach a node that is away, and the claim would stay.
  const auto obeys = [&](const Claim& claim, Capability capability) {
    return inventory_.all_support(claim.placement.nodes, capability) &&
           std::ranges::all_of(claim.placement.nodes, [&](NodeIndex node) {
             return inventory_[node].offer && inventory_[node].offer->connected;
           });
  };
  // Those that are going anyway, then by rank, then those that lose nothing, then by the work that is lost, and last
  // the one that was submitted first.
  using Cost = std::tuple<std::int64_t, bool, double, std::int64_t>;
  std::vector<std::pair<Cost, Victim>> by_cost;
  by_cost.reserve(state.yielding.size());
  for (const auto& [task, held] : state.yielding) {
    const Claim& claim = *held;
    const SiteTier* tier = claim.is_stopping ? nullptr : state.site.tier(claim.tier);
    const std::int64_t own_rank = tier == nullptr ? INT64_MIN : tier->rank;
    if (own_rank >= rank || !obeys(claim, Capability::tiers)) {
      if (claim.is_stopping && state.reconnecting_until) {
        return;  // the room that it makes may be all that is needed
      }
      continue;
    }
    const double size = charge_rate(claim.placement.total(), inventory_.total(), state.site.fairshare);
    const double loss = size * in_seconds(std::max(now - claim.since, Duration{1}));
    const auto age = -static_cast<std::int64_t>(std::to_underlying(task));
    by_cost.emplace_back(Cost{own_rank, true, loss, age}, Victim{&claim});
    if (tier != nullptr && state.lending.contains(task)) {
      lending_.push_back(&claim);
    } else if (tier != nullptr && tier->yields_by == YieldsBy::suspend && obeys(claim, Capability::suspension)) {
      by_cost.emplace_back(Cost{own_rank, false, claim.is_suspended ? 0 : size, age}, Victim{&claim, true});
    }
  }
  std::ranges::sort(by_cost, {}, &std::pair<Cost, Victim>::first);
  candidates_ = transformed(by_cost, &std::pair<Cost, Victim>::second);
  by_all_ = freed_by(candidates_);
}

Freed VictimSearch::freed_by(std::span<const Victim> victims) const {
  Freed freed{.shared = inventory_.shared_free()};
  std::unordered_set<const Claim*> suspended{lending_.begin(), lending_.end()};
  for (const auto& [claim, is_suspended] : victims) {  // a run's suspension comes before its requeue
    if (is_suspended) {
      suspended.insert(claim);
    } else {
      suspended.erase(claim);
      freed.add(claim->placement, inventory_);
    }
  }
  for (const Claim* claim : suspended) {  // NOLINT(*-pointer-iteration-order): it only adds up
    freed.add_cpus(claim->placement, inventory_);
  }
  return freed;
}

// Otherwise the youngest spare runs would scatter the other jobs over all nodes, and wide ones would wait longer.
NodeSet VictimSearch::as_full_as(const Placement& placement, const NodeSet& nodes) const {
  const bool has_gpus = placement.total().gpus > Gpus{};
  const auto room_on = [&](NodeIndex node) {
    const auto freed = by_all_.nodes.find(node);
    const Resources room = (freed == by_all_.nodes.end() ? inventory_[node].free : freed->second).resources();
    return std::pair{room.gpus, has_gpus ? Cpus{} : room.cpus};
  };
  std::set<std::pair<Gpus, Cpus>> chosen;
  for (const NodeIndex node : placement.nodes) {
    chosen.insert(room_on(node));
  }
  NodeSet alike;
  for (const NodeIndex node : nodes) {
    alike.put(node, chosen.contains(room_on(node)));
  }
  return alike;
}

std::optional<Preemption> VictimSearch::find(const Need& need, const NodeSet& nodes,
                                             std::optional<Time> likely_end) const {
  std::optional<Placement> placement = planner_.place_after(by_all_, need, nodes, now_, likely_end);
  if (!placement) {
    return std::nullopt;
  }
  const NodeSet alike = candidates_.back().claim->tier == spare_tier ? as_full_as(*placement, nodes) : nodes;
  const auto fits_without = [&](std::span<const Victim> runs) {
    auto found = planner_.place_after(freed_by(runs), need, alike, now_, likely_end);
    return found && (placement = std::move(found));
  };
  // The fewest of the cheapest that will do, then those of them that are where it goes, and last only the needed ones.
  std::size_t enough = candidates_.size();
  for (std::size_t too_few = 0; too_few + 1 < enough;) {
    const std::size_t middle = std::min((too_few + enough) / 2, 4 * (too_few + 1));  // mostly a few will do
    (fits_without(std::span{candidates_}.first(middle)) ? enough : too_few) = middle;
  }
  std::vector<Victim> victims{candidates_.begin(), candidates_.begin() + static_cast<std::ptrdiff_t>(enough)};
  const NodeSet chosen = placement->node_set();
  std::erase_if(victims, [&](const Victim& victim) { return !is_in_the_way(*victim.claim, chosen, need); });
  for (std::size_t at = victims.size(); at-- > 0;) {
    std::vector<Victim> others = victims;
    others.erase(others.begin() + static_cast<std::ptrdiff_t>(at));
    if (fits_without(others)) {
      victims = std::move(others);
    }
  }
  return Preemption{*std::move(placement), std::move(victims)};
}

}  // namespace allot::scheduling
