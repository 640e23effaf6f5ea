#include "master/scheduler/plan/claims.h"

#include <algorithm>
#include <map>

namespace allot::scheduling {
namespace {

void schedule_release(SchedulerState& state, Claim& claim, std::optional<Duration> time_limit) {
  const Time deadline = claim.tier == spare_tier ? at_will : deadline_of(claim.since, time_limit);
  std::tie(claim.deadline, claim.release) = state.timeline.add(claim.placement, deadline);
  state.planner.note_taken(claim.placement, claim.deadline);
}

void cancel_release(SchedulerState& state, const Claim& claim) {
  state.timeline.remove(claim.placement, {claim.deadline, claim.release});
  state.planner.note_given(claim.placement, claim.deadline);
}

void take_resources(SchedulerState& state, Claim& claim, const std::string& queue, std::optional<Duration> time_limit) {
  Principal& owner = *claim.account->principal;
  claim.load = &(claim.tier == spare_tier ? owner.spare_loads : owner.loads)[queue];
  *claim.load += {1, claim.placement.total()};
  state.inventory.take(claim.placement);
  schedule_release(state, claim, time_limit);
}

void give_resources(SchedulerState& state, const Claim& claim) {
  --claim.load->runs;
  claim.load->resources -= claim.placement.total();
  if (std::ranges::any_of(state.site.limits, &SiteLimit::together)) {
    state.backlog.lift_all_limits();
  } else {
    state.backlog.lift_limits(*claim.account->principal);
  }
  state.inventory.give(claim.placement);
  state.shapes.note_freed(claim.placement);
  cancel_release(state, claim);
}

void note_if_yielding(SchedulerState& state, const Claim& claim) {
  if (const SiteTier* tier = state.site.tier(claim.tier); tier != nullptr && tier->yields_by != YieldsBy::never) {
    state.yielding.insert(claim.run.task);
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
  const std::vector<RankedShapes> ready = state.shapes.ready_by_rank();
  return (ready.empty() || ready.front().rank <= start.route->tier->rank) && JobTable::is_in_place(job) &&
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
  take_resources(state, claim, run.queue, run.time_limit);
  note_if_yielding(state, claim);
  return claim;
}

void remove_claim(SchedulerState& state, const Claim& claim) {
  const JobId task = claim.run.task;
  --claim.account->running;
  state.allotments -= claim.placement.nodes.size();
  give_resources(state, claim);
  state.yielding.erase(task);
  state.claims.erase(task);
}

void move_deadline(SchedulerState& state, Claim& claim, const Run& run) {
  cancel_release(state, claim);
  schedule_release(state, claim, run.time_limit);
}

void note_yielding(SchedulerState& state, Claim& claim) {
  claim.is_stopping = true;
  state.yielding.insert(claim.run.task);
}

void find_yielding_claims(SchedulerState& state) {
  std::erase_if(state.yielding, [&](JobId task) { return !state.claims.at(task).is_stopping; });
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
  for (const Claim* victim : start.victims) {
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
  take_resources(state, deferred.claim, start.route->queue->name, start.route->need.time_limit);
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
    if (stands) {
      carry_out({job, start->route, std::move(start->claim.placement)});
    }
    --start->shape->groups;
    start = state.deferred.erase(start);
  }
}

}  // namespace allot::scheduling
