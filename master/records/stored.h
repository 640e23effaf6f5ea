#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/model/job.h"
#include "common/model/node.h"
#include "common/model/run.h"
#include "common/model/step.h"
#include "master/scheduler/types/records.h"

// What the master stores, besides the scheduler's records. Every later release must read these: see stored.capnp.
namespace allot {

struct Counters {
  JobId next_job{1};
  std::uint32_t next_window = 1;
  std::vector<std::uint32_t> begun_windows;  // so that a restart does not log their beginning again
  JobId first_job_since_restore{};           // an earlier one may have run in history that was lost
  Time members_restored_from;                // when the backup was taken that the nodes and the port last came from
};

// What the stored times are measured by. Within one boot, `booted` moves only if the host's clock is set.
struct StoredClock {
  std::string boot_id;
  Time booted;
};

// How far retention has got.
struct RetentionMark {
  std::uint64_t last_event = 0;  // it and all before it are gone
  Time last_charge;              // usage is exact from here on
  JobId highest_task{};
  TaskRange remains;  // of a job that is gone, these tasks still have rows
};

struct StoredSite {
  std::string text;
  std::uint64_t revision = 0;
};

struct StoredAccess {
  std::string secret_key;
  std::string port;           // "0.0.0.0:7118"; empty: none is open
  std::string host_as_asked;  // may name an interface, where `port` has its address
};

// One host's time as the master.
struct Tenure {
  std::uint64_t epoch = 0;
  Time since;
  JobId first_job{};
  std::string host;
  std::string node;  // a worker there; empty: it has none
};

// Empty until there is a standby.
struct StoredPair {
  std::vector<Tenure> tenures;  // the present one last
  std::uint64_t takeovers = 0;
  bool told_of_copy = false;  // admins have heard that it is behind or away, and not yet that it is back
  bool told_of_etcd = false;
};

struct StoredDashboard {
  std::string address;
  std::string host;
  std::string token;
  bool barred = false;
  std::string certificate;
  std::string key;
  std::string notebook_port;
};

// A user's token. The token itself is kept nowhere.
struct StoredApiToken {
  std::string hash;
  User user;        // without groups, which are looked up at each use
  std::string via;  // the node that vouched for the user; empty on the master's host
  Time issued;
  Time expires;
  bool signs_in = false;
  std::string home;
};

struct StoredJob {
  Job job;
  std::string script_hash;
  std::string context_hash;
  std::string via;          // the node that relayed it; empty on the master's host
  std::string receipt_key;  // on the first job of a submission
};

// In place of an Ended for each range of `tasks`.
struct ScatteredEnding {
  JobId job{};
  TaskSet tasks;
  Time time;
  Outcome outcome;
};

struct Receipt {
  std::vector<JobId> ids;
  std::string queue;
  std::string fingerprint;
};

// Whom a run is charged to.
struct Payer {
  std::string user;
  std::string account;
  Time submitted;
};

// An attempt that has ended, as accounting sees it.
struct ChargedRun {
  Payer payer;
  Run run;
  Time ended;
  Consumption used;
  bool preempted = false;
};

enum class RunPhase {
  running,
  stopping,    // its nodes have been told to stop it, and the first has not reported
  completing,  // the first node has reported its end, and the others are still clearing up
};

// A node that has been silent for node_timeout, and may still be running its part.
struct UnreachablePart {
  std::string node;
  Time since;
};

// What a run's owner has been told, so that a restart does not say it again.
struct Told {
  bool idle_gpus = false;              // since they last worked
  std::optional<Duration> time_limit;  // of this limit,
  std::uint32_t percent = 0;           // that so much is used
  std::optional<Duration> idle_end;    // the site's, when they were told of idle cards
  Duration ends_when_idle_for{};       // which is longer if they were told late
};

struct StoredRun {
  Run run;
  Uid owner{};
  Payer payer;
  RunPhase phase = RunPhase::running;
  std::optional<Outcome> outcome;     // from `stopping` on
  std::vector<std::string> reported;  // the nodes where it has ended
  Consumption used;                   // on those nodes
  Time last_report;
  bool time_limit_changed = false;
  std::optional<Duration> longest_limit;  // once it has changed: of all that a node may be enforcing
  std::optional<Time> began_by;           // with a time limit: all its nodes had begun it by then
  std::vector<UnreachablePart> unreachable;
  bool from_backup = false;  // and not seen running since, so a later attempt may have run too
  std::uint32_t steps_opened = 0;
  bool hold_when_requeued = false;
  Told told;
};

struct StoredStep {
  StepLayout layout;
  std::string via;
  std::string name;
  Time started;
  std::optional<StepId> within;
};

struct OverflowGrant {
  std::string entry;
  std::string node;  // the only name that may join
};

// What a token passes on to the nodes that join with it.
struct Grant {
  bool local = false;  // on the master's host, and so trusted
  std::optional<Uid> only_user;
  std::optional<OverflowGrant> overflow;
  bool standby = false;  // of a token: it may make one standby
};

struct StoredToken {
  std::string key;
  Time expires;
  Grant grant;
};

// The end of a run that the master did not have. A restored master gives such a run's number out again, and if the node
// misses the order to forget the old one, only the time tells the two apart.
struct IgnoredEnd {
  RunId run;
  Time time;  // by the node's clock

  bool operator==(const IgnoredEnd&) const = default;
};

enum class SleepPhase {
  going,  // the sleep command has been ordered, and the node may still be up
  asleep,
  waking,
  failed,  // it did not wake
};

struct StoredSleep {
  SleepPhase phase = SleepPhase::going;
  std::string wake;   // the command, in case the site file loses it
  std::string fault;  // if it has failed
};

struct StoredNode {
  std::string name;
  std::string key;
  Grant grant;
  Uid worker_uid{};
  std::optional<Hardware> hardware;  // from its first inventory on
  std::string confinement;
  std::string boot_id;
  std::string drained;                   // by an admin, for this reason
  bool restored = false;                 // from a backup, and it has given no inventory since
  std::vector<IgnoredEnd> ignored_ends;  // until an inventory no longer has them
  std::optional<Time> leaves_at;         // if its worker says that it has only so long
  std::optional<StoredSleep> sleep;
};

// An overflow worker that has been requested, and has not arrived.
struct StoredProvisionRequest {
  std::string entry;
  std::string node;
  std::string token_key;
  Time time;
  std::optional<std::string> answer;  // what the submit command printed, once it has succeeded
};

// How an [[overflow]] entry has fared.
struct OverflowHistory {
  std::string entry;
  std::optional<Hardware> hardware;  // of its latest worker
  std::uint32_t failures = 0;        // since a new worker last ran a job
  std::string fault;                 // the latest
  std::optional<Time> paused_until;
};

struct StoredOverflow {
  std::vector<StoredProvisionRequest> provision_requests;
  std::vector<OverflowHistory> histories;
};

// A mail or a post, until it has been sent.
struct StoredDelivery {
  std::uint64_t id = 0;
  Uid sender{};
  Time posted;
  std::string to;
  std::string message;
  bool unasked = false;  // it is given up sooner, and quietly
  std::string webhook;   // empty: it is a mail
  std::uint32_t failures = 0;
  Time due;             // before which its webhook is left alone
  std::string failure;  // the latest
};

enum class NoticeKind { yielded, requeued, gpus_idle, ended_idle, time_limit, timed_out, invalid_dependency };

// Something that the owner of a job is told.
struct Notice {
  NoticeKind kind = NoticeKind::yielded;
  Time time;
  JobId job{};
  RunId run;
  std::string task;  // "12_3"
  std::string name;
  std::string text;     // to follow the task: "yielded to job 14 of amy"
  std::string address;  // for mail
  bool asked_for = false;
};

// One user's notices of one kind, on their way into mail or into posts.
struct StoredNotices {
  Uid owner{};
  NoticeKind kind = NoticeKind::yielded;
  Time rested;                   // from then on, earlier mail no longer holds any back
  std::vector<Notice> gathered;  // the latest of those that wait
  std::uint64_t more = 0;
  std::vector<JobId> mentioned;    // the latest jobs that are not to be mentioned again
  std::optional<User> posted_for;  // the owner, as last seen; none: they are mailed
};

enum class EventKind {
  submitted,
  held,
  released,
  edited,
  started,
  requeued,
  adopted,
  completed,
  failed,
  cancelled,
  node_joined,
  node_up,
  node_down,
  node_lost,
  node_drained,
  node_resumed,
  node_removed,
  site_changed,
  window_added,
  window_removed,
  window_began,
  window_ended,
  master_started,
  store_restored,
  suspended,
  continued,
  gpus_idle,
  time_limit_near,
  node_asleep,
  node_waking,
};

// The detail of a `held` event that a restore has caused.
inline constexpr std::string_view may_have_run_since = "it may have run since the state that was restored";

// An entry of the event log.
struct Event {
  std::uint64_t sequence = 0;
  Time time;
  EventKind kind = EventKind::submitted;
  JobId job{};
  TaskSet tasks;
  Attempt attempt{};
  std::string node;
  std::string detail;
  std::optional<std::int32_t> exit_code;
  // The latest time of this event and those before it. It never falls, as `time` does at an end that is reported late.
  Time high_water;
};

}  // namespace allot
