#pragma once

#include <functional>
#include <variant>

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

// For an answer that may take long to work out: see LongReads. `work` is called later, and must not read the store.
template <class Reply>
struct Aside {
  std::function<Result<Reply>(const Call& call)> work;
  std::size_t bytes = 0;  // that it holds
};
template <class Reply>
using NowOrAside = std::variant<Reply, Aside<Reply>>;

template <class Reply>
Result<NowOrAside<Reply>> aside_if(bool is_long, const Call& call, Aside<Reply> aside) {
  return is_long ? Result<NowOrAside<Reply>>{std::move(aside)} : Result<NowOrAside<Reply>>{aside.work(call)};
}

// Whether a list of the nodes, with what runs on them, takes long.
inline bool is_large_cluster(const MasterState& state) {
  constexpr std::size_t most_rows = 5000;
  return state.scheduler.rows_in_node_list() > most_rows;
}

Result<api::JobPage> answer(const Call& call, const api::ListJobs& request);            // listing.cpp
Result<api::AttemptPage> answer(const Call& call, const api::ListAttempts& request);    // job_view.cpp
Result<api::StepPage> answer(const Call& call, const api::ListSteps& request);          // steps.cpp
Result<NowOrAside<Explanation>> answer(const Call& call, const api::Explain& request);  // queries.cpp
Result<Payload> answer(const Call& call, const api::ReadPayload& request);
Result<api::ClusterInfo> answer(const Call& call, const api::DescribeCluster& request);
Result<NowOrAside<api::NodeList>> answer(const Call& call, const api::ListNodes& request);
Result<NowOrAside<api::ShareList>> answer(const Call& call, const api::ListShares& request);
Result<api::SiteText> answer(const Call& call, const api::ReadSite& request);
Result<NowOrAside<api::Overview>> answer(const Call& call, const api::ReadOverview& request);  // overview.cpp
Result<api::History> answer(const Call& call, const api::ReadHistory& request);
Result<api::JobUsage> answer(const Call& call, const api::ReadJobUsage& request);
Result<api::UsagePage> answer(const Call& call, const api::ReadUsage& request);   // usage.cpp
Result<api::TokenList> answer(const Call& call, const api::ListTokens& request);  // tokens.cpp

// Each kind of call below opens some parts of the state to its handlers.
class ChangingCall : public Call {
 public:
  ChangingCall(MasterState& all, const Caller& from, Time at) : Call{all, from, at}, all_(all) {}

 protected:
  MasterState& all_;
};

// Reads that stay open, and so change what is kept for their client.

struct WaitingCall : ChangingCall {
  using ChangingCall::ChangingCall;

  Clients& clients = all_.clients;
  JobWaits& waits = all_.waits;
  EventSubscribers& subscribers = all_.subscribers;
  BackupReaders& backups = all_.backups;
  Diagnostics& diagnostics = all_.diagnostics;
  Streams& streams = all_.streams;
  Power& power = all_.power;
};

Result<> answer(const WaitingCall& call, const api::Await& request);                       // queries.cpp
Result<> answer(const WaitingCall& call, const api::ReadEvents& request);                  // events.cpp
Result<> answer(const WaitingCall& call, const diagnostics::Diagnose& request);            // diagnostics.cpp
Result<> answer(const WaitingCall& call, const api::OpenStream& request);                  // streams.cpp
Result<api::BackupPiece> answer(const WaitingCall& call, const api::ReadBackup& request);  // admin.cpp

// Changes to jobs.

struct JobCall : ChangingCall {
  using ChangingCall::ChangingCall;

  Records& records = all_.records;
  Scheduler& scheduler = all_.scheduler;
  PendingSubmissions& submissions = all_.submissions;
  RunTable& runs = all_.runs;
  AllocationLeases& leases = all_.leases;
  StepRouter& steps = all_.steps;
  Deadlines& deadlines = all_.deadlines;
  Bundles& bundles = all_.bundles;
};

// A request whose work grows with its size. This does a little of it, and is called again until it has an answer: in
// the same turn while its user's allowance lasts, and then in later ones. If the client goes, the rest is not done.
template <class Reply>
using InSteps = std::function<std::optional<Result<Reply>>(const JobCall& call)>;

Result<InSteps<api::Submitted>> answer(const JobCall& call, api::Submit request);  // submit.cpp
Result<api::Done> answer(const JobCall& call, const api::EditJob& request);        // edit.cpp
Result<InSteps<api::Verdicts>> answer(const JobCall& call, api::Control request);  // control.cpp
Result<api::Done> answer(const JobCall& call, const api::RenewLease& request);     // interactive.cpp
Result<api::Done> answer(const JobCall& call, const api::Finish& request);
Result<> answer(const JobCall& call, const api::OpenStep& request);  // steps.cpp
Result<api::Done> answer(const JobCall& call, const api::ResumeStep& request);
Result<> answer(const JobCall& call, api::StepTraffic request);
Result<api::Done> answer(const JobCall& call, const api::EndStep& request);
Result<api::Done> answer(const JobCall& call, const api::StopStep& request);
// Once a turn, for the large submissions that have been accepted. The caller is the owner of the piece.
void enqueue_piece(const JobCall& call, PendingSubmissions::Piece& piece);

// Users' tokens: api_tokens.cpp.
struct TokenCall : ChangingCall {
  using ChangingCall::ChangingCall;
  ApiTokens& tokens = all_.api_tokens;
};

Result<api::ApiTokenList> answer(const Call& call, const api::ListApiTokens& request);
Result<api::Identity> answer(const Call& call, const api::Identify& request);
Result<api::IssuedApiToken> answer(const TokenCall& call, const api::IssueApiToken& request);
Result<api::Done> answer(const TokenCall& call, const api::RevokeApiTokens& request);
Result<> answer(const TokenCall& call, const api::AwaitTokenEnd& request);

// Changes to the cluster.

struct AdminCall : ChangingCall {
  using ChangingCall::ChangingCall;

  Records& records = all_.records;
  Scheduler& scheduler = all_.scheduler;
  NodeRegistry& nodes = all_.nodes;
  RunTable& runs = all_.runs;
  Maintenance& maintenance = all_.maintenance;
  Reclaims& reclaims = all_.reclaims;
  Power& power = all_.power;
  JoinTokens& tokens = all_.tokens;
  ApiTokens& api_tokens = all_.api_tokens;
  PortOrders& ports = all_.ports;
  Clients& clients = all_.clients;
};

Result<NowOrAside<api::SiteChanges>> answer(const AdminCall& call, const api::ApplySite& request);  // admin.cpp
Result<api::Done> answer(const AdminCall& call, const api::Drain& request);
Result<api::Done> answer(const AdminCall& call, const api::Resume& request);
Result<api::Done> answer(const AdminCall& call, const api::RemoveNodes& request);
Result<Window> answer(const AdminCall& call, const api::AddWindow& request);
Result<api::Booked> answer(const AdminCall& call, const api::AddBooking& request);
Result<api::Done> answer(const AdminCall& call, const api::RemoveWindow& request);
Result<> answer(const AdminCall& call, const api::IssueToken& request);  // tokens.cpp
Result<api::Done> answer(const AdminCall& call, const api::RevokeTokens& request);
Result<> answer(const AdminCall& call, const api::ClosePort& request);
Result<api::Promoted> answer(const AdminCall& call, const api::Promote& request);  // standby.cpp
Result<> answer(const AdminCall& call, const api::RemoveStandby& request);
Result<> answer(const AdminCall& call, const api::OpenDashboard& request);  // dashboard.cpp
Result<> answer(const AdminCall& call, const api::CloseDashboard& request);

}  // namespace allot
