#pragma once

#include "master/core/backups.h"
#include "master/core/calendar.h"
#include "master/core/checkups.h"
#include "master/core/clients.h"
#include "master/core/fleet.h"
#include "master/core/followers.h"
#include "master/core/host.h"
#include "master/core/ledger.h"
#include "master/core/lobby.h"
#include "master/core/overflow.h"
#include "master/core/retention.h"
#include "master/core/runs.h"
#include "master/core/steps.h"
#include "master/core/tethers.h"
#include "master/core/waits.h"
#include "master/records/drafts.h"
#include "master/records/records.h"
#include "master/scheduler/scheduler.h"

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
