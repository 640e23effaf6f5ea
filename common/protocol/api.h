#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "common/model/standby.h"
#include "common/model/step.h"
#include "common/model/views.h"
#include "common/protocol/accounting.h"
#include "common/protocol/diagnostics.h"
#include "common/protocol/overview.h"
#include "common/protocol/streams.h"

// What clients and the master say to each other. A connection has one request open at a time, and gets its `Reply`
// or an Error. Only step traffic flows unasked.
namespace allot::api {

inline constexpr std::uint32_t version = 1;

// Whom the gateway's connections are from, whichever account it runs under. The kernel gives this to nobody.
inline constexpr Uid gateway_uid{UINT32_MAX};

// How a user's token begins.
inline constexpr std::string_view token_prefix = "allot_";

struct Done {};

// Jobs

struct Submitted {
  std::vector<JobId> ids;  // none after a check
  std::string queue;       // of the first job
  std::vector<std::string> warnings;
  bool incomplete = false;  // send the next piece; after the last, ask again with an empty one
  // After a check of one job: the id that it would get now, and its start if nothing else waited and runs used their
  // whole limits. There is none while it would wait for a run without a limit.
  JobId next_id{};
  std::optional<Time> earliest_start;
};

// A large submission comes in pieces under one key, so that it never keeps other requests waiting. It is still
// accepted whole or not at all. Only the first piece has the payload.
struct Submit {
  using Reply = Submitted;
  std::string key;  // 16 random bytes: a repeat gets the first one's ids
  Submission submission;
  bool check_only = false;
  std::uint32_t jobs_before = 0;  // in the earlier pieces
  std::uint32_t jobs_after = 0;
  Capabilities needs;       // of all the pieces; stated, since an older master cannot see all of a request
  std::string fingerprint;  // of what a key of the user's own choice stands for; a repeat with another is refused
};

enum class Detail {
  tasks,    // every task asked for
  summary,  // of an array: its first waiting ranges and a few other tasks, so its size does not matter
};

// A page ends when it is full or has cost enough, so it can be empty although more follows.
struct JobPage {
  std::vector<JobView> jobs;    // by id; a large array may go on in the next page
  std::vector<JobRef> unknown;  // on the first page
  std::vector<JobRef> pruned;   // those of them that retention has removed
  std::optional<JobId> more_from;
  std::vector<WaitingJob> waiting;  // by id, and not among `jobs`
};

enum class Stage {
  active,
  running,  // these three: some task is
  pending,
  held,
  ended,  // the last few, newest first, in one page
};

// An empty filter passes every job.
struct ListJobs {
  using Reply = JobPage;
  std::vector<JobRef> jobs;            // these, in any state; empty: all that are at `stage`
  std::optional<Time> finished_since;  // and those that finished since
  std::vector<std::string> users;
  std::vector<std::string> names;
  Detail detail = Detail::tasks;
  JobId from{};
  Stage stage = Stage::active;
  std::string queue;
  std::string node;        // where it runs or ran
  std::string search;      // its id, or a part of its name in any letter case
  std::uint32_t most = 0;  // jobs in a page; 0: as many as fit
  bool brief = false;      // the master may list jobs as `waiting`
};

struct AttemptPage {
  std::vector<TaskView> attempts;  // by task, then by number
  std::optional<RunId> more_from;
};

// The attempts after which a task was queued again, of the tasks from `from` up to but not including `end`.
struct ListAttempts {
  using Reply = AttemptPage;
  RunId from;
  JobId end{};
};

enum class Action { cancel, hold, release, requeue, signal, suspend, resume, extend };
enum class SignalTarget { everything, script, steps };

struct Verdict {
  JobRef job;
  std::optional<Error> error;  // not_found, denied, finished or refused
  std::uint64_t waiting = 0;   // tasks affected
  std::uint64_t running = 0;
  std::string delay;  // why the order has not taken effect yet, if a node is in the way
};

struct Verdicts {
  std::vector<Verdict> verdicts;
};

struct Control {
  using Reply = Verdicts;
  Action action = Action::cancel;
  std::vector<JobRef> jobs;
  std::uint32_t signal = 0;
  SignalTarget target = SignalTarget::everything;
  bool force = false;        // a cancel or a requeue does not wait for nodes that are down
  bool then_hold = false;    // what is requeued
  bool only_failed = false;  // tasks are requeued: those that have ended without success
  // With `only_failed`: what the job asks for from now on.
  std::optional<Megabytes> memory;     // on each node
  std::optional<Duration> time_limit;  // zero: none
  Duration extension{};
};

// Sets what is given. Of a running task only the time limit can change.
struct EditJob {
  using Reply = Done;
  JobRef job;
  std::optional<std::string> name;
  std::optional<std::string> account;
  std::optional<Demand> demand;
  std::optional<Duration> time_limit;  // zero: none
  std::optional<std::int32_t> priority;
  std::optional<Time> begin;  // zero: none
  std::optional<std::vector<Dependency>> dependencies;
  std::optional<std::uint32_t> array_limit;  // zero: none
  Labels labels;
};

enum class Until { started, finished };

struct Awaited {
  bool reached = false;
};

// A job has started once none of the named tasks waits.
struct Await {
  using Reply = Awaited;
  std::vector<JobRef> jobs;
  Until until = Until::finished;
  std::optional<Duration> timeout;
};

struct Explain {
  using Reply = Explanation;
  JobRef job;
};

struct ReadPayload {
  using Reply = Payload;
  JobId job{};
};

// Allocations and steps

// Ties an allocation to this connection, as submitting it does: the job is cancelled when the connection closes.
// After a daemon's restart its client has a minute to say this again.
struct RenewLease {
  using Reply = Done;
  JobId job{};
  bool takes_notices = false;  // an older client could not read them
};

// Ends an allocation with the outcome of what its client ran.
struct Finish {
  using Reply = Done;
  JobId job{};
  Outcome outcome;
};

// Lays a step out in a running task, and gives its traffic to this connection. Waits for room if it is exclusive.
// When the connection closes, the step's nodes are told to end it.
struct OpenStep {
  using Reply = StepLayout;
  JobId task{};
  StepRequest request;
};

// Takes a step over on a new connection, after a daemon's restart.
struct ResumeStep {
  using Reply = Done;
  StepLayout layout;
};

// From a step's client, once its tasks have ended.
struct EndStep {
  using Reply = Done;
  StepKey step;
  Outcome outcome;
};

struct StopStep {
  using Reply = Done;
  JobRef job;
  StepId step{};
  std::uint32_t signal = 0;  // only send this
};

struct StepPage {
  std::vector<StepView> steps;  // by key
  std::optional<StepKey> more_from;
};

// Those of the tasks before `end`, running or not.
struct ListSteps {
  using Reply = StepPage;
  StepKey from;
  JobId end{};
};

// Between a step's client and the supervisor on one of its nodes. The master routes it unread and never answers it,
// and drops it while the other end is away, so the two ends acknowledge and repeat.
struct StepTraffic {
  std::string node;
  std::string bytes;
};

// To a step's client: traffic with this node may have been lost, and flows again.
struct StepNodeBack {
  std::string node;
  std::string absence;  // if set, the node is unreachable instead, and this is for the user
};

// To a step's client: it has been cancelled, or its run is over on every node.
struct StepEnded {
  Outcome outcome;
};

// To an allocation's client, for its user.
struct JobNotice {
  std::string text;
};

// The cluster

struct ClusterInfo {
  std::string name;
  std::string master_host;
  User caller;
  bool caller_is_admin = false;
  std::vector<Window> windows;  // of maintenance, present and future
  Time now;
  std::vector<Window> bookings;
};

struct DescribeCluster {
  using Reply = ClusterInfo;
};

struct NodeList {
  std::vector<NodeView> nodes;  // in host_order
  Counts counted;               // of the whole cluster
  Counts free_counted;
  std::optional<PairView> pair;
};

struct ListNodes {
  using Reply = NodeList;
};

struct ShareList {
  std::vector<ShareView> shares;
};

struct ListShares {
  using Reply = ShareList;
  std::optional<std::string> what_if;  // a site file's text: a forecast under it
};

struct SiteText {
  std::string text;
  std::uint64_t revision = 0;
};

struct ReadSite {
  using Reply = SiteText;
};

// Users' tokens, which the gateway shows to act for them

struct ApiTokenView {
  std::string id;
  std::string user;
  Time issued;
  Time expires;
  bool signs_in = false;  // made by `allot dashboard`
  std::string home;       // where its jobs start unless they say
};

struct IssuedApiToken {
  std::string token;
  ApiTokenView view;
};

struct IssueApiToken {
  using Reply = IssuedApiToken;
  Duration lifetime{};
  bool signs_in = false;
  std::string home;
};

struct ApiTokenList {
  std::vector<ApiTokenView> tokens;  // that are still good, oldest first
};

struct ListApiTokens {
  using Reply = ApiTokenList;
  bool of_everyone = false;  // for admins
};

// One's own, or as an admin anyone's. A token can revoke only itself.
struct RevokeApiTokens {
  using Reply = Done;
  std::vector<std::string> tokens;  // by id, or whole
  bool all_own = false;
};

struct Identity {
  std::optional<User> user;  // none: the gateway, without a token
  bool admin = false;
  std::string cluster;
  std::optional<ApiTokenView> token;
};

struct Identify {
  using Reply = Identity;
};

// Answered once the token that it came with is revoked or has expired.
struct AwaitTokenEnd {
  using Reply = Done;
};

// For admins

struct SiteChanges {
  std::vector<std::string> changes;
  std::vector<Stranded> stranded;  // the first of them
  std::uint64_t more_stranded = 0;
};

struct ApplySite {
  using Reply = SiteChanges;
  std::string text;
  std::optional<std::uint64_t> based_on;  // refused if the revision has moved on
  bool dry_run = false;                   // anyone may ask for this
};

struct Drain {
  using Reply = Done;
  std::vector<std::string> nodes;
  std::string reason;
};

struct Resume {
  using Reply = Done;
  std::vector<std::string> nodes;
};

// Forgets nodes, and revokes their keys and the tokens that they could use. Their jobs are requeued.
struct RemoveNodes {
  using Reply = Done;
  std::vector<std::string> nodes;
};

struct AddWindow {
  using Reply = Window;
  Window window;  // the master gives the id
};

struct Booked {
  Window booking;
  std::vector<std::string> warnings;  // what it overlaps, and what will come of that
};

// The master gives the id. For an amount it chooses the nodes too, among any that are named.
struct AddBooking {
  using Reply = Booked;
  Window booking;
};

struct RemoveWindow {
  using Reply = Done;
  std::uint32_t id = 0;
};

struct IssuedToken {
  std::string token;
  Time expires;
  std::string listening_on;  // "0.0.0.0:7118"; empty for a local token
  std::string id;
};

// Unless the token is local, the master opens its TCP port if it has none, and keeps it across restarts.
struct IssueToken {
  using Reply = IssuedToken;
  Duration lifetime = std::chrono::hours{1};
  bool local = false;    // for the workers that `allot up` starts on the master's host
  std::string listen;    // ADDRESS[:PORT], where port 0 picks one; empty: as before, or every address
  std::string host;      // by which workers reach the master; empty: the address listened on, or its host name
  std::string for_user;  // its nodes speak for this user alone, and run only their jobs
  bool standby = false;  // for one host, which then gets a copy of the store
};

struct TokenView {
  std::string id;
  Time expires;
  bool local = false;
  std::optional<Uid> only_user;
  std::string only_node;  // an overflow worker's
  bool standby = false;
};

struct TokenList {
  std::vector<TokenView> tokens;  // that are still good, by expiry
  std::string listening_on;       // empty: the port is closed
};

struct ListTokens {
  using Reply = TokenList;
};

// Nodes that have joined keep their keys.
struct RevokeTokens {
  using Reply = Done;
  std::vector<std::string> ids;
  bool all = false;
};

// Revokes the tokens that lead to it. Refused while a node needs it.
struct ClosePort {
  using Reply = Done;
};

struct Promoted {
  std::string account;  // of what was done, in sentences
};

// To the daemon on this very host: become the master.
struct Promote {
  using Reply = Promoted;
  bool force = false;
};

struct RemoveStandby {
  using Reply = Done;
};

struct BackupPiece {
  std::string bytes;
  bool last = false;
};

// The next bytes of a backup file. Offset 0 begins one, of the store as it is then; it ends with the connection.
struct ReadBackup {
  using Reply = BackupPiece;
  std::uint64_t offset = 0;
};

struct Request {
  std::uint32_t version = api::version;
  std::variant<Submit, ListJobs, Control, EditJob, Await, Explain, ReadPayload, RenewLease, Finish, OpenStep,
               ResumeStep, StepTraffic, DescribeCluster, ListNodes, ListShares, ReadSite, ApplySite, Drain, Resume,
               RemoveNodes, AddWindow, RemoveWindow, IssueToken, diagnostics::Diagnose, ReadOverview, ReadHistory,
               OpenDashboard, CloseDashboard, ReadBackup, ReadUsage, ReadEvents, ListAttempts, ListTokens, RevokeTokens,
               ClosePort, EndStep, StopStep, ListSteps, AddBooking, OpenStream, ReadJobUsage, IssueApiToken,
               ListApiTokens, RevokeApiTokens, Identify, AwaitTokenEnd, Promote, RemoveStandby>
      body;
  std::string token;  // heeded only from the gateway: the user's, for whom it asks
};

struct Response {
  std::variant<Error, Done, Submitted, JobPage, Verdicts, Awaited, Explanation, Payload, StepLayout, StepTraffic,
               StepNodeBack, StepEnded, ClusterInfo, NodeList, ShareList, SiteText, SiteChanges, Window, IssuedToken,
               diagnostics::Diagnosis, Overview, History, Dashboard, DashboardClosed, BackupPiece, UsagePage, EventPage,
               AttemptPage, TokenList, StepPage, Booked, JobNotice, StreamPass, JobUsage, IssuedApiToken, ApiTokenList,
               Identity, Promoted>
      body;
};

}  // namespace allot::api
