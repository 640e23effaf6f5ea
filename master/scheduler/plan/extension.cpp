#include "master/scheduler/plan/extension.h"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "common/model/try.h"
#include "common/text/units.h"
#include "master/scheduler/plan/matchmaker.h"
#include "master/scheduler/plan/victims.h"

namespace allot::scheduling {
namespace {

Result<> check_meets_no_window(const SchedulerState& state, const Claim& claim, Time old_end, Time new_end) {
  const bool is_spare = claim.tier == spare_tier;
  const Pass pass{.own = state.shapes.rules().eligibility_of(claim.account->principal->user, {}, std::nullopt).bookings,
                  .enters = is_spare ? Pass::Enters::lent : Pass::Enters::none};
  for (std::size_t at = 0; at < claim.placement.nodes.size(); ++at) {
    const Node& node = state.inventory[claim.placement.nodes[at]];
    const Resources& held = claim.placement.allotments[at].resources;
    const Window* window = state.inventory.window_in_the_way(claim.placement.nodes[at], old_end, new_end, pass);
    for (const BookedShare& share : is_spare ? std::span<const BookedShare>{} : node.booked) {
      const Window& booking = state.inventory.windows()[share.window];
      if (old_end <= booking.start && booking.start < new_end && std::ranges::count(pass.own, booking.id) == 0 &&
          !node.idle.resources().covers(share.amount + share.held_by_others + held)) {
        window = &booking;
      }
    }
    if (window != nullptr) {
      return fail("it would run into {} at {}",
                  window->is_booking()   ? "the booking " + window->name
                  : window->end == never ? "the end of its node"
                                         : "maintenance",
                  format_time(window->start));
    }
  }
  return {};
}

// Whether a limit, and not a lack of room, holds it back, whenever the run ends.
bool is_held_by_limit(const SchedulerState& state, const Claim& claim, const JobGroup& group, const Route& route) {
  const Principal& principal = *group.user_queue->account->principal;
  return &principal != claim.account->principal && std::ranges::none_of(route.limits, &SiteLimit::together) &&
         limit_in_the_way(state, principal, route, route.least) &&
         state.planner.place_regardless(route.need, state.inventory.now());
}

}  // namespace

// Where a job would go depends on all that happens first. So any that could use the run's place, and is not sure to
// wait past the new end anyway, counts as delayed.
Result<> check_delays_nobody(SchedulerState& state, const Claim& claim, Time old_end, Time new_end, Time now) {
  constexpr std::size_t most_searches = 64;
  TRY(check_meets_no_window(state, claim, old_end, new_end));
  if (claim.tier == spare_tier) {
    return {};
  }
  std::map<const Route*, bool> waits_anyway;
  for (const BranchIndex leaf : state.backlog.waiting_leaves()) {
    for (const auto& [rank, place] : state.backlog.user_queue(leaf).order) {
      for (const Route& route : state.shapes.routes_of(place.shape)) {
        if (route.is_spare || !is_in_the_way(claim, route.need.nodes, route.need) ||
            is_held_by_limit(state, claim, *place.group, route)) {
          continue;
        }
        const auto [known, is_new] = waits_anyway.try_emplace(&route);
        if (is_new && waits_anyway.size() <= most_searches) {
          const auto found = state.timeline.earliest(route.need, state.inventory.available(), now).found;
          known->second = found ? found->start >= new_end
                                : !place_on_empty(route.need, state.inventory.available(), state.inventory);
        }
        if (!known->second) {
          const ActiveJob& job = place.group->head();
          return fail("it could delay job {} of {}", job.id, job.account->principal->user.name);
        }
      }
    }
  }
  return {};
}

}  // namespace allot::scheduling
