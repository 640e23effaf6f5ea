#pragma once

#include "master/core/state.h"

// An `answer` for each request of common/protocol/api.h. Its first parameter says what it may change. One that returns
// no value replies later, or not at all. One that fails has changed nothing.
namespace allot {

// Reads. They are answered at the end of a turn, when the scheduler has seen all that came before them.

struct Call {
  const MasterState& state;
  const Caller& caller;
  Time now;
};

Result<api::JobPage> answer(const Call& call, const api::ListJobs& request);  // listing.cpp
Result<Explanation> answer(const Call& call, const api::Explain& request);    // queries.cpp
Result<Payload> answer(const Call& call, const api::ReadPayload& request);
Result<api::ClusterInfo> answer(const Call& call, const api::DescribeCluster& request);
Result<api::NodeList> answer(const Call& call, const api::ListNodes& request);
Result<api::ShareList> answer(const Call& call, const api::ListShares& request);
Result<api::SiteText> answer(const Call& call, const api::ReadSite& request);
Result<api::Overview> answer(const Call& call, const api::ReadOverview& request);  // overview.cpp
Result<api::History> answer(const Call& call, const api::ReadHistory& request);
Result<api::UsagePage> answer(const Call& call, const api::ReadUsage& request);  // usage.cpp

// Reads that stay open, and so change what is kept for their client.

struct WaitingCall : Call {
  WaitingCall(MasterState& all, const Caller& from, Time at)
      : Call{all, from, at},
        clients(all.clients),
        waits(all.waits),
        subscribers(all.subscribers),
        backups(all.backups),
        diagnostics(all.diagnostics) {}

  Clients& clients;
  JobWaits& waits;
  EventSubscribers& subscribers;
  BackupReaders& backups;
  Diagnostics& diagnostics;
};

Result<> answer(const WaitingCall& call, const api::Await& request);                       // queries.cpp
Result<> answer(const WaitingCall& call, const api::ReadEvents& request);                  // events.cpp
Result<> answer(const WaitingCall& call, const diagnostics::Diagnose& request);            // diagnostics.cpp
Result<api::BackupPiece> answer(const WaitingCall& call, const api::ReadBackup& request);  // admin.cpp

// Changes to jobs.

struct JobCall : Call {
  JobCall(MasterState& all, const Caller& from, Time at)
      : Call{all, from, at},
        records(all.records),
        scheduler(all.scheduler),
        submissions(all.submissions),
        runs(all.runs),
        leases(all.leases),
        steps(all.steps) {}

  Records& records;
  Scheduler& scheduler;
  PendingSubmissions& submissions;
  RunTable& runs;
  AllocationLeases& leases;
  StepRouter& steps;
};

Result<api::Submitted> answer(const JobCall& call, api::Submit request);         // submit.cpp
Result<api::Done> answer(const JobCall& call, const api::EditJob& request);      // edit.cpp
Result<api::Verdicts> answer(const JobCall& call, const api::Control& request);  // control.cpp
Result<api::Done> answer(const JobCall& call, const api::RenewLease& request);   // interactive.cpp
Result<api::Done> answer(const JobCall& call, const api::Finish& request);
Result<> answer(const JobCall& call, const api::OpenStep& request);
Result<api::Done> answer(const JobCall& call, const api::ResumeStep& request);
Result<> answer(const JobCall& call, api::StepTraffic request);
// Once a turn, for the large submissions that have been accepted. The caller is the owner of the piece.
void enqueue_piece(const JobCall& call, PendingSubmissions::Piece& piece);

// Changes to the cluster.

struct AdminCall : Call {
  AdminCall(MasterState& all, const Caller& from, Time at)
      : Call{all, from, at},
        records(all.records),
        scheduler(all.scheduler),
        nodes(all.nodes),
        runs(all.runs),
        maintenance(all.maintenance),
        tokens(all.tokens),
        ports(all.ports),
        clients(all.clients) {}

  Records& records;
  Scheduler& scheduler;
  NodeRegistry& nodes;
  RunTable& runs;
  Maintenance& maintenance;
  JoinTokens& tokens;
  PortOrders& ports;
  Clients& clients;
};

Result<api::SiteChanges> answer(const AdminCall& call, const api::ApplySite& request);  // admin.cpp
Result<api::Done> answer(const AdminCall& call, const api::Drain& request);
Result<api::Done> answer(const AdminCall& call, const api::Resume& request);
Result<api::Done> answer(const AdminCall& call, const api::RemoveNodes& request);
Result<Window> answer(const AdminCall& call, const api::AddWindow& request);
Result<api::Done> answer(const AdminCall& call, const api::RemoveWindow& request);
Result<> answer(const AdminCall& call, const api::IssueToken& request);
Result<> answer(const AdminCall& call, const api::OpenDashboard& request);  // dashboard.cpp
Result<> answer(const AdminCall& call, const api::CloseDashboard& request);

}  // namespace allot
