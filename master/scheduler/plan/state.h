#pragma once

#include <list>
#include <set>

#include "master/scheduler/plan/planner.h"
#include "master/scheduler/queue/job_table.h"

namespace allot::scheduling {

// A start that waits for the runs in its way to yield. Its claim is made at once, and overdraws their nodes until then.
// None is stored: after a restart it is decided again.
struct DeferredStart {
  JobId job{};
  Shape* shape = nullptr;
  const Route* route = nullptr;
  std::uint64_t service_version = 0;  // the route is valid while that lasts
  Claim claim;
  std::vector<RunId> victims;
  Time decided;
  Time due;
};

// All of the scheduler's parts. They refer to each other, so it never moves.
struct SchedulerState {
  explicit SchedulerState(Site initial) : site(std::move(initial)) { inventory.configure(site); }
  SchedulerState(const SchedulerState&) = delete;
  SchedulerState& operator=(const SchedulerState&) = delete;

  Site site;
  Decisions decisions;
  Inventory inventory;
  Timeline timeline{inventory};
  LikelyEnds likely_ends;
  Planner planner{inventory, timeline, likely_ends};
  ShapeTable shapes{site, inventory};
  UsageTracker usage_tracker{site.fairshare};
  Backlog backlog{shapes};
  Claims claims;
  std::size_t allotments = 0;              // of all claims
  std::map<JobId, const Claim*> yielding;  // the claims in tiers that do
  // The claims that lend their cpus to a higher rank. They keep them and overdraw their nodes, so that no other job
  // takes their place.
  std::set<JobId> lending;
  std::list<DeferredStart> deferred;
  std::optional<Time> reconnecting_until;  // after a restart: the nodes that are away may be about to return
  JobTable jobs{shapes, backlog, usage_tracker, claims, decisions};
};

}  // namespace allot::scheduling
