#include "master/scheduler/plan/victims.h"

#include <algorithm>
#include <tuple>

namespace allot::scheduling {
namespace {

// Whether its end frees anything on `nodes`, or of the cluster's resources that are needed.
bool is_in_the_way(const Claim& claim, const NodeSet& nodes, const Need& need) {
  const Counts& held = claim.placement.allotments.front().counted;
  return std::ranges::any_of(claim.placement.nodes, [&](NodeIndex node) { return nodes.contains(node); }) ||
         std::ranges::any_of(need.shared, [&](const auto& wanted) { return held.contains(wanted.first); });
}

}  // namespace

VictimSearch::VictimSearch(const SchedulerState& state, Planner& planner, std::int64_t rank, Time now)
    : inventory_(state.inventory), planner_(planner), rank_(rank), now_(now) {
  // An order to stop would not reach a node that is away, and its claim would stay.
  const auto obeys = [&](NodeIndex node) {
    const Node& it = inventory_[node];
    return it.offer && it.offer->connected && it.hardware.capabilities.covers({Capability::tiers});
  };
  // Those that are going anyway, then by rank, by the work that is lost, and last the one that was submitted first.
  using Cost = std::tuple<std::int64_t, double, std::int64_t>;
  std::vector<std::pair<Cost, const Claim*>> by_cost;
  for (const JobId task : state.yielding) {
    const Claim& claim = state.claims.at(task);
    const std::int64_t own_rank = claim.is_stopping ? INT64_MIN : state.site.tier(claim.tier)->rank;
    if (std::ranges::all_of(claim.placement.nodes, obeys) && own_rank < rank) {
      const double size = charge_rate(claim.placement.total(), inventory_.total(), state.site.fairshare);
      const double loss = size * in_seconds(std::max(now - claim.since, Duration{1}));
      by_cost.emplace_back(Cost{own_rank, loss, -static_cast<std::int64_t>(std::to_underlying(task))}, &claim);
    } else if (claim.is_stopping && state.reconnecting_until) {
      return;  // the room that it makes may be all that is needed
    }
  }
  std::ranges::sort(by_cost, {}, &std::pair<Cost, const Claim*>::first);
  for (const auto& [cost, claim] : by_cost) {
    candidates_.push_back(claim);
  }
  by_all_ = freed_by(candidates_);
}

Freed VictimSearch::freed_by(std::span<const Claim* const> runs) const {
  Freed freed{.shared = inventory_.shared_free()};
  for (const Claim* run : runs) {
    freed.add(run->placement, inventory_);
  }
  return freed;
}

std::optional<Preemption> VictimSearch::find(const Need& need, const NodeSet& nodes) const {
  std::optional<Placement> placement = planner_.place_after(by_all_, need, nodes, now_);
  if (!placement) {
    return std::nullopt;
  }
  const auto fits_without = [&](std::span<const Claim* const> runs) {
    auto found = planner_.place_after(freed_by(runs), need, nodes, now_);
    return found && (placement = std::move(found));
  };
  // The fewest of the cheapest that will do, then those of them that are where it goes, and last only the needed ones.
  std::size_t enough = candidates_.size();
  for (std::size_t too_few = 0; too_few + 1 < enough;) {
    const std::size_t middle = (too_few + enough) / 2;
    (fits_without(std::span{candidates_}.first(middle)) ? enough : too_few) = middle;
  }
  Runs victims{candidates_.begin(), candidates_.begin() + static_cast<std::ptrdiff_t>(enough)};
  const NodeSet chosen = placement->node_set();
  std::erase_if(victims, [&](const Claim* run) { return !is_in_the_way(*run, chosen, need); });
  for (std::size_t at = victims.size(); at-- > 0;) {
    Runs others = victims;
    others.erase(others.begin() + static_cast<std::ptrdiff_t>(at));
    if (fits_without(others)) {
      victims = std::move(others);
    }
  }
  return Preemption{*std::move(placement), std::move(victims)};
}

}  // namespace allot::scheduling
