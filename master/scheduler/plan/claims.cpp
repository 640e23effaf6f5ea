#include "master/scheduler/plan/claims.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "master/scheduler/plan/windows.h"

namespace allot::scheduling {
namespace {

void schedule_release(SchedulerState& state, Claim& claim, Time limit_time) {
  const Time deadline = claim.tier == spare_tier ? at_will : limit_time;
  std::tie(claim.deadline, claim.release) = state.timeline.add(claim.placement, deadline);
  state.planner.note_taken(claim.placement, claim.deadline);
}

void cancel_release(SchedulerState& state, const Claim& claim) {
  state.timeline.remove(claim.placement, {claim.deadline, claim.release});
  state.planner.note_given(claim.placement, claim.deadline);
}

void recount_if_booked(SchedulerState& state, std::span<const NodeIndex> nodes) {
  for (const NodeIndex node : nodes) {
    count_use_of_booked_node(state, node);
  }
}

void set_suspended(Claim& claim, bool suspended) {
  if (std::exchange(claim.is_suspended, suspended) != suspended) {
    claim.job->edit_extra().suspended += suspended ? 1 : -1;
  }
}

void set_lending(SchedulerState& state, const Claim& claim, std::optional<JobId> to) {
  if (to) {
    state.lending.insert(claim.run.task);
  } else {
    state.lending.erase(claim.run.task);
  }
}

void take_resources(SchedulerState& state, Claim& claim, const std::string& queue, Time limit_time) {
  Principal& owner = *claim.account->principal;
  claim.load = &(claim.tier == spare_tier ? owner.spare_loads : owner.loads)[queue];
  *claim.load += {1, claim.placement.total()};
  state.inventory.take(claim.placement, claim.tier == spare_tier);
  schedule_release(state, claim, limit_time);
  recount_if_booked(state, claim.placement.nodes);
}

void give_resources(SchedulerState& state, const Claim& claim) {
  --claim.load->runs;
  claim.load->resources -= claim.placement.total();
  if (std::ranges::any_of(state.site.limits, &SiteLimit::together)) {
    state.backlog.lift_all_limits();
  } else {
    state.backlog.lift_limits(*claim.account->principal);
  }
  state.inventory.give(claim.placement, claim.tier == spare_tier);
  state.shapes.note_freed(claim.placement);
  cancel_release(state, claim);
}

void note_if_yielding(SchedulerState& state, const Claim& claim) {
  if (const SiteTier* tier = state.site.tier(claim.tier); tier != nullptr && tier->yields_by != YieldsBy::never) {
    state.yielding.emplace(claim.run.task, &claim);
  }
}

// `earlier` of the job's starts are deferred ahead of it.
bool still_stands(SchedulerState& state, const DeferredStart& start, const ActiveJob& job, std::uint32_t earlier,
                  Time now) {
  const Time end = deadline_of(now, start.route->need.time_limit);
  const auto stays_open = [&](NodeIndex node) {
    return state.inventory.window_in_the_way(node, now, end, start.route->need.pass) == nullptr;
  };
  // A higher rank gets its pick of what is being freed, so the start is decided again after it.
  return !state.shapes.any_ready_above(start.route->tier->rank) && JobTable::is_in_place(job) &&
         job.group->shape == start.shape && job.startable(job.unblocked()) > earlier &&
         state.jobs.gate_of(job) == Obstacle::none && std::ranges::all_of(start.claim.placement.nodes, stays_open);
}

}  // namespace

Claim& add_claim(SchedulerState& state, ActiveJob& job, const Run& run, Placement placement) {
  const auto [slot, added] = state.claims.try_emplace(run.id.task);
  invariant(added, "a task has one run at a time");
  Claim& claim = slot->second;
  claim = {.run = run.id,
           .job = &job,
           .account = job.account,
           .placement = std::move(placement),
           .since = run.started,
           .tier = run.tier.empty() ? std::string{normal_tier} : run.tier};
  if (claim.tier != spare_tier) {
    claim.rate = charge_rate(claim.placement.total(), state.inventory.total(), state.site.fairshare);
  } else {
    job.account->principal->last_spare_start = run.started;
  }
  ++job.account->running;
  state.allotments += claim.placement.nodes.size();
  state.likely_ends.add(claim);
  take_resources(state, claim, run.queue, run.limit_time().value_or(never));
  if (run.suspended_since) {
    set_suspended(claim, true);
    set_lending(state, claim, run.yields_to);
  }
  note_if_yielding(state, claim);
  return claim;
}

void remove_claim(SchedulerState& state, Claim& claim) {
  const JobId task = claim.run.task;
  --claim.account->running;
  state.allotments -= claim.placement.nodes.size();
  give_resources(state, claim);
  set_suspended(claim, false);
  state.likely_ends.remove(claim);
  state.yielding.erase(task);
  state.lending.erase(task);
  recount_if_booked(state, state.claims.extract(task).mapped().placement.nodes);
}

void update_claim(SchedulerState& state, Claim& claim, const Run& run) {
  cancel_release(state, claim);
  schedule_release(state, claim, run.limit_time().value_or(never));
  set_suspended(claim, run.suspended_since.has_value());
  if (!state.inventory.partly_booked().empty()) {
    recount_if_booked(state, claim.placement.nodes);
    state.shapes.note_freed(claim.placement);
  }
}

void note_yielding(SchedulerState& state, Claim& claim) {
  claim.is_stopping = true;
  state.yielding.emplace(claim.run.task, &claim);
}

void find_yielding_claims(SchedulerState& state) {
  std::erase_if(state.yielding, [](const auto& entry) { return !entry.second->is_stopping; });
  for (const auto& [task, claim] : state.claims) {
    note_if_yielding(state, claim);
  }
}

Duration grace_of(const Site& site, const Claim& claim) {
  const SiteTier* tier = site.tier(claim.tier);
  return tier == nullptr ? SiteTier{}.grace : tier->grace;
}

Freed free_without_deferred(const SchedulerState& state) {
  Freed freed{.shared = state.inventory.shared_free()};
  for (const DeferredStart& start : state.deferred) {
    freed.add(start.claim.placement, state.inventory);
  }
  return freed;
}

void suspend_victims(SchedulerState& state, Start& start) {
  for (const auto& [claim, is_suspended] : start.victims) {
    if (is_suspended) {
      set_lending(state, state.claims.at(claim->run.task), start.job->id);
      state.decisions.suspensions.push_back({claim->run, start.job->id});
    }
  }
  std::erase_if(start.victims, [](const Victim& victim) { return victim.is_suspended; });
}

void continue_lending_runs(SchedulerState& state) {
  NodeSet changing;  // a start that is deferred may be decided again, and suspend them again
  for (const DeferredStart& start : state.deferred) {
    changing |= start.claim.placement.node_set();
  }
  Freed unused;
  std::vector<Claim*> claims;
  for (const JobId task : state.lending) {
    if (Claim& claim = state.claims.at(task); !claim.is_stopping) {
      unused.add_cpus(claims.emplace_back(&claim)->placement, state.inventory);
    }
  }
  std::ranges::stable_sort(claims, std::greater{}, [&](const Claim* claim) {
    const SiteTier* tier = state.site.tier(claim->tier);
    return tier == nullptr ? 0 : tier->rank;
  });
  for (Claim* claim : claims) {
    const auto& [nodes, allotments] = claim->placement;
    const auto has_room = [&](std::size_t at) {
      // One whose node has shrunk goes on once it is alone there.
      return unused.nodes.at(nodes[at]).cpus >=
             std::min(allotments[at].resources.cpus, state.inventory[nodes[at]].capacity.cpus);
    };
    if (changing.intersects(claim->placement.node_set()) ||
        !std::ranges::all_of(std::views::iota(0UZ, nodes.size()), has_room)) {
      continue;
    }
    for (std::size_t at = 0; at < nodes.size(); ++at) {
      unused.nodes.at(nodes[at]).cpus -= allotments[at].resources.cpus;
    }
    set_lending(state, *claim, std::nullopt);
    state.decisions.suspensions.push_back({claim->run, std::nullopt});
  }
}

void defer_start(SchedulerState& state, Start start, Time now) {
  ActiveJob& job = *start.job;
  DeferredStart& deferred =
      state.deferred.emplace_back(DeferredStart{.job = job.id,
                                                .shape = job.group->shape,
                                                .route = start.route,
                                                .service_version = state.inventory.service_version(),
                                                .decided = now,
                                                .due = now});
  ++deferred.shape->groups;  // so that it stays
  for (const auto& [victim, is_suspended] : start.victims) {
    const Duration grace = grace_of(state.site, *victim);
    deferred.victims.push_back(victim->run);
    deferred.due = std::max(deferred.due, now + grace);
    if (!std::exchange(state.claims.at(victim->run.task).is_stopping, true)) {
      const std::string why = fmt::format("yielded to job {} of {}", job.id, job.account->principal->user.name);
      state.decisions.stops.push_back({victim->run, {.ending = Ending::preempted, .detail = why, .grace = grace}});
    }
  }
  deferred.claim = {.account = job.account,
                    .placement = std::move(start.placement),
                    .since = deferred.due,
                    .tier = start.route->tier->name};
  // So that the next turn goes to whom it would after a start. It is taken back in full.
  deferred.claim.rate = charge_rate(deferred.claim.placement.total(), state.inventory.total(), state.site.fairshare);
  state.usage_tracker.begin_charging(*job.account, deferred.claim.rate, now, now);
  state.planner.forget(job.id);
  take_resources(state, deferred.claim, start.route->queue->name,
                 deadline_of(deferred.due, start.route->need.time_limit));
  state.jobs.defer(job, now);
}

void resume_deferred_starts(SchedulerState& state, Time now, const std::function<void(Start)>& carry_out) {
  const auto is_gone = [&](RunId run) {
    const auto claim = state.claims.find(run.task);
    return claim == state.claims.end() || claim->second.run != run;
  };
  std::map<JobId, std::uint32_t> kept;
  for (auto start = state.deferred.begin(); start != state.deferred.end();) {
    ActiveJob* job = state.jobs.find(start->job);
    const bool is_its_job = job != nullptr && job->extra().deferred > 0;
    const bool stands = is_its_job && start->service_version == state.inventory.service_version() &&
                        still_stands(state, *start, *job, kept[start->job], now);
    std::erase_if(start->victims, is_gone);
    if (stands && !start->victims.empty()) {
      ++kept[start++->job];
      continue;
    }
    give_resources(state, start->claim);
    state.usage_tracker.stop_charging(*start->claim.account, start->claim.rate, start->decided, start->decided, now);
    if (is_its_job) {
      state.jobs.undefer(*job, stands, now);
    }
    const std::vector<NodeIndex> nodes = start->claim.placement.nodes;
    if (stands) {
      carry_out({job, start->route, std::move(start->claim.placement)});
    }
    --start->shape->groups;
    start = state.deferred.erase(start);
    recount_if_booked(state, nodes);
  }
}

}  // namespace allot::scheduling
