#pragma once

#include <map>
#include <optional>
#include <string>

#include "master/scheduler/nodes/planner.h"
#include "master/scheduler/queue/job_table.h"

namespace allot::scheduling {

struct Running {
  RunId id;
  Entry* job = nullptr;
  Account* account = nullptr;
  Time started;
  std::optional<Duration> time_limit;
  std::string queue;
  Placement placement;
  double rate = 0;  // at which it is charged
  Timeline::Ticket release;

  [[nodiscard]] Time deadline() const { return deadline_of(started, time_limit); }
};

// All of the scheduler's parts. They refer to each other, so it never moves.
struct Cluster {
  explicit Cluster(Site initial) : site(std::move(initial)) { inventory.configure(site); }
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;

  Site site;
  Decisions decisions;
  Inventory inventory;
  Timeline timeline{inventory};
  Planner planner{inventory, timeline};
  ShapeTable shapes{site, inventory};
  Ledger ledger{site.fairshare};
  Backlog backlog{shapes};
  JobTable jobs{shapes, backlog, ledger, decisions};
  std::map<JobId, Running> runs;  // by task
};

}  // namespace allot::scheduling
