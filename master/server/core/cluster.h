#pragma once

#include "master/scheduler/scheduler.h"
#include "master/server/core/backups.h"
#include "master/server/core/calendar.h"
#include "master/server/core/checkups.h"
#include "master/server/core/clients.h"
#include "master/server/core/fleet.h"
#include "master/server/core/followers.h"
#include "master/server/core/host.h"
#include "master/server/core/ledger.h"
#include "master/server/core/lobby.h"
#include "master/server/core/overflow.h"
#include "master/server/core/retention.h"
#include "master/server/core/runs.h"
#include "master/server/core/steps.h"
#include "master/server/core/tethers.h"
#include "master/server/core/waits.h"
#include "master/server/records/drafts.h"
#include "master/server/records/records.h"

namespace allot {

struct Affected {
  std::uint64_t waiting = 0;
  std::uint64_t running = 0;
};

// All that the master knows. Each part uses only those above it, and the few things that cross them are here.
struct Cluster {
  // Restores everything from the store.
  Cluster(Tables& tables, Host& on_host, Time now);
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;

  Affected cancel(const NamedTasks& named, const std::string& why, Time now);
  void client_closed(const ClientId& client, Time now);
  // Passes on whatever the last event set off, until nothing is left.
  void spread_news(Time now);
  // Does what is due, and starts what can start.
  void advance(Time now);
  [[nodiscard]] std::optional<Time> wake_at() const;

  Host& host;
  Outbox outbox;
  Lobby lobby;
  Records records;
  Accounts accounts;
  Drafts drafts;
  Scheduler scheduler;
  Monitor monitor;
  Ledger ledger;
  Fleet fleet;
  Replies replies;
  Checkups checkups;
  Runs runs;
  Waits waits;
  Tethers tethers;
  StepRouter steps;
  Calendar calendar;
  Overflow overflow;
  Backups backups;
  Followers followers;
  Retention retention;
};

}  // namespace allot
