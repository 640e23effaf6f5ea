#pragma once

#include "master/scheduler/plan/planner.h"
#include "master/scheduler/queue/job_table.h"

namespace allot::scheduling {

// All of the scheduler's parts. They refer to each other, so it never moves.
struct SchedulerState {
  explicit SchedulerState(Site initial) : site(std::move(initial)) { inventory.configure(site); }
  SchedulerState(const SchedulerState&) = delete;
  SchedulerState& operator=(const SchedulerState&) = delete;

  Site site;
  Decisions decisions;
  Inventory inventory;
  Timeline timeline{inventory};
  Planner planner{inventory, timeline};
  ShapeTable shapes{site, inventory};
  UsageTracker usage_tracker{site.fairshare};
  Backlog backlog{shapes};
  Claims claims;
  JobTable jobs{shapes, backlog, usage_tracker, claims, decisions};
};

}  // namespace allot::scheduling
