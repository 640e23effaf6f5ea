#pragma once

#include "master/core/clients/api_tokens.h"
#include "master/core/clients/backup_readers.h"
#include "master/core/clients/diagnostics.h"
#include "master/core/clients/event_subscribers.h"
#include "master/core/clients/known_users.h"
#include "master/core/clients/long_reads.h"
#include "master/core/clients/request_throttle.h"
#include "master/core/clients/streams.h"
#include "master/core/effects/alerts.h"
#include "master/core/effects/deliveries.h"
#include "master/core/jobs/allocation_leases.h"
#include "master/core/jobs/bundles.h"
#include "master/core/jobs/deadlines.h"
#include "master/core/jobs/job_recorder.h"
#include "master/core/jobs/job_waits.h"
#include "master/core/jobs/monitor.h"
#include "master/core/jobs/retention.h"
#include "master/core/nodes/maintenance.h"
#include "master/core/nodes/master_pair.h"
#include "master/core/nodes/reclaims.h"
#include "master/core/providers/overflow.h"
#include "master/core/providers/power.h"
#include "master/core/runs/lost_nodes.h"
#include "master/core/runs/run_watch.h"
#include "master/core/runs/use_charts.h"
#include "master/core/steps/step_router.h"
#include "master/records/pending_submissions.h"

namespace allot {

// All that the master knows. Each part uses only those above it, but that the nodes ask their providers. What an event
// means for the parts below is passed on by apply_changes(), and nowhere else. Handlers see this as const, plus the
// parts that their kind of Call names.
struct MasterState {
  // Restores everything from the store.
  MasterState(Tables& tables, Host& on_host, Time now);
  MasterState(const MasterState&) = delete;
  MasterState& operator=(const MasterState&) = delete;

  // After each event: records what the scheduler has decided, starts and stops runs, and tells those who wait.
  void apply_changes(Time now);
  // Starts what can start. Afterwards, reads find the state up to date.
  void schedule(Time now);
  // Does what is due, and schedules.
  void advance(Time now);
  // Stages what is saved once a turn.
  void end_turn(Time now);
  [[nodiscard]] std::optional<Time> wake_at() const;

  Host& host;
  Outbox outbox;
  PortOrders ports{outbox};
  Records records;
  Accounts accounts;
  PendingSubmissions submissions;
  Scheduler scheduler;
  Deliveries deliveries{records, outbox};
  Alerts alerts{host, outbox};
  JobRecorder recorder{records};
  Monitor monitor;
  Retention retention;
  Maintenance maintenance;

  NodeRegistry nodes;
  MasterPair pair;
  JoinTokens tokens{records, nodes, host, ports};
  Reclaims reclaims{scheduler, maintenance, nodes};
  RunTable runs{records, accounts, scheduler, nodes};
  Deadlines deadlines{scheduler};
  Bundles bundles;
  Overflow overflow{records, scheduler, nodes, tokens, runs, host, outbox};
  Power power;
  LostNodes lost_nodes{records, scheduler, nodes, runs, host, outbox};
  IdleCardTable idle_cards{nodes};
  UseCharts use_charts{runs};
  NoticeDigests digests{records, scheduler, runs, outbox};

  Clients clients{nodes, outbox};
  Streams streams{nodes, clients, host, ports, outbox};
  KnownUsers users{host, scheduler, clients};
  ApiTokens api_tokens{records, nodes, clients, host};
  RequestThrottle throttle{clients};
  LongReads long_reads{clients, outbox};
  Diagnostics diagnostics{nodes, clients, streams, host};
  EventSubscribers subscribers{records, clients};
  BackupReaders backups;
  JobWaits waits{scheduler, runs, clients};
  AllocationLeases leases{scheduler, clients};
  StepRouter steps;
  OwnerNotices notices{records, scheduler, runs, leases, clients, digests, outbox};
  RunWatch run_watch{records, scheduler, runs, idle_cards, notices};

 private:
  void apply_to_runs(const Decisions& decided, Time now);
  void tell_clients(const Decisions& decided);
};

}  // namespace allot
