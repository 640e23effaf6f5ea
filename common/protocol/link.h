#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "common/model/capability.h"
#include "common/protocol/api.h"
#include "common/site/site.h"

// What a worker and the master say to each other.
//
//   Join -> Joined | Refused               once, with a token's key; then the worker reconnects with its own
//   Hello -> Welcome | Refused             opens a session
//   Inventory                              the master reconciles, and only then sends work
//
// Messages of a session are numbered from 1 in each direction: Welcome and Inventory are the first. A repeat is
// dropped. A gap, an unknown session or a broken connection ends the session, and the next one's Inventory makes up
// for whatever was lost. So within a session nothing needs repeating, and every order is safe to give twice.
namespace allot::link {

// Changes only for a break that no capability can express. Anything added gets a Capability instead.
inline constexpr std::uint32_t version = 1;

// From the worker

struct Join {
  std::string node;
  std::string key;  // the public half, saved before this is sent: a repeat is no takeover
  Uid uid{};
};

struct Hello {
  Uid uid{};
  std::uint64_t nonce = 0;  // comes back in Welcome, so that a late one is known for late
};

// Repeated in each Inventory until the master says Forget.
struct RunEnded {
  RunId run;
  Time time;  // by the node's clock, which may be wrong
  Outcome outcome;
  Duration ran_for{};       // zero if that is not known
  std::string undelivered;  // why results have not come back, which fails a job that had succeeded
};

struct Health {
  std::string fault;                      // not empty: the node takes no new jobs, for this reason
  std::vector<std::uint32_t> busy_cards;  // in use outside allot, or failed
  GpuFault gpu_fault;

  bool operator==(const Health&) const = default;
};

// A run whose supervisor is older than its worker, and can do less.
struct OlderRun {
  RunId run;
  Capabilities capabilities;
};

// The latest sign of one of the node's owners, if Settings::watched_owners names any.
struct OwnerSign {
  std::optional<Duration> ago;  // none: there has been none
  std::string sign;             // "karen typed in a terminal"
  std::string fault;            // why the worker cannot tell
  People owners;                // whom it looked for, since they may have changed meanwhile
};

// For how long none of a run's cards on this node has worked. A run whose cards cannot be measured has none.
struct IdleCards {
  RunId run;
  Duration idle{};
};

struct Inventory {
  // While this stays the same, the worker vouches that a run which it does not list never started here, or was
  // forgotten on the master's word. It changes at boot, and when the worker's records are lost.
  std::string boot_id;
  Hardware hardware;  // no cpus: a login node
  std::string confinement;
  Health health;
  std::vector<RunId> running;
  std::vector<RunEnded> ended;
  std::optional<Duration> time_left;  // of an overflow worker, until its outer job is ended
  std::vector<OlderRun> older;
  std::vector<IdleCards> idle_cards;
  std::optional<OwnerSign> owner_sign;
  std::string master_host;  // as the worker reaches it; empty on that very host
};

struct StepSample {
  StepId step{};
  Consumption used;
};

// What a run's part uses at one moment.
struct PresentUse {
  Duration age{};  // of the run, when this and `Sample::used` were measured; zero from an older node
  Megabytes memory;
  double gpus = 0;  // cards, times how busy they are
  Megabytes gpu_memory;
};

struct Sample {
  RunId run;
  Consumption used;
  std::vector<StepSample> steps;
  std::string activity;  // while its files are moved: "getting its files: 1G of 5G"
  PresentUse present;
};

// Sent every Settings::heartbeat_interval, and echoed with no samples.
struct Heartbeat {
  std::vector<Sample> samples;
  std::vector<IdleCards> idle_cards;
  std::optional<OwnerSign> owner_sign;
};

// An overflow worker's outer job is ending. Its runs are dead, and it will not be back.
struct Leaving {};

// The answer to LookForUse.
struct UseFound {
  std::string use;  // "karen is logged in"; empty: the host may sleep
};

// Both ways

// A frame of one of the worker's local clients: an api::Request up, an api::Response down.
struct Relayed {
  std::uint64_t connection = 0;
  std::optional<Uid> uid;  // up only; optional so that an unset one is not root
  Gid gid{};
  std::string frame;
};

// The client has gone, or is to be cut off. When a session ends, the worker closes all its clients without this.
struct RelayClosed {
  std::uint64_t connection = 0;
};

struct StepBytes {
  RunId run;
  StepId step{};
  std::string bytes;
};

// From the master

struct Joined {};

// Asking again will not help.
struct Refused {
  Error error;
};

// The master does not know the session in the envelope. Say Hello again.
struct Reset {};

// All that a worker needs of the site file. Sent again when it changes; if the hardware offered changes with it, the
// worker opens a new session.
struct Settings {
  std::string cluster;
  std::optional<Hardware> declared;  // what a worker that pretends has
  std::optional<Megabytes> reserved_memory;
  Duration heartbeat_interval{};
  Duration kill_grace{};
  Hooks hooks;
  std::string scratch_directory;
  NodeLogin node_login = NodeLogin::never;
  People admins;
  GpuChoice gpus;
  People watched_owners;  // none, unless the node has lend_when_idle
  Duration lend_when_idle{};
  std::vector<std::string> masters;  // the endpoints of the master and its standby; none without one

  bool operator==(const Settings&) const = default;
};

struct Welcome {
  std::uint64_t nonce = 0;
  Settings settings;
  Capabilities capabilities = own_capabilities;  // the master's, for later workers to act on
};

// Goes to each of the run's nodes. The first runs the program; the others hold their part until StopRun.
struct StartRun {
  Job job;
  Run run;
  Payload payload;
  Capabilities needs = needed_by(job.request);  // stated, since an older node cannot see all of the request
  bool restored = false;  // from a backup, so its files may hold the results of a run that the store has missed
};

// SIGTERM, the grace period, SIGKILL. The RunEnded that follows has this ending and detail, unless the run had ended
// already. A run that the worker does not know gets a RunEnded too.
struct StopRun {
  RunId run;
  Outcome outcome;
};

struct SignalRun {
  RunId run;
  std::uint32_t signal = 0;
  api::SignalTarget target = api::SignalTarget::everything;
  std::optional<StepId> step;     // of the target `steps`, only this one
  std::optional<Outcome> ending;  // in place of a signal: that step is terminated, for this reason
};

// Counted from the run's start on the node.
struct SetTimeLimit {
  RunId run;
  std::optional<Duration> time_limit;
};

// While it is, its processes and its time limit stand still, and other runs may have its cpus.
struct SetSuspended {
  RunId run;
  bool suspended = false;
};

// The run's end is on the master's disk.
struct Forget {
  RunId run;
};

// The step's client has gone: end its tasks.
struct CloseStep {
  RunId run;
  StepId step{};
};

// Start a process, as the job's owner, for the other end of a stream.
struct Serve {
  Job job;
  std::optional<Run> run;               // its latest
  std::optional<api::StreamPass> pass;  // none: the service has no caller
  api::Service service;
};

// From a daemon to that process.
struct StreamAssignment {
  Serve order;
  std::string cluster_directory;
  std::string node;            // empty if the master has started it
  bool running = false;        // the run is, on this node
  std::string workspace_note;  // of its supervisor
};

// An admin resumed the node: clear what it holds against itself, and check its health afresh.
struct Recheck {};

// To an overflow worker that is no longer needed. Its key has been revoked.
struct Dismissed {};

// Watch for so long whether anyone uses the host, other than by jobs.
struct LookForUse {
  Duration span{};
};

// Send a Heartbeat now.
struct Ping {};

// What a run's worker and supervisor must have to obey an order.
template <class Order>
inline constexpr Capabilities needed_for{};
template <>
inline constexpr Capabilities needed_for<SignalRun>{Capability::signals};
template <>
inline constexpr Capabilities needed_for<SetTimeLimit>{Capability::time_limit_changes};
template <>
inline constexpr Capabilities needed_for<SetSuspended>{Capability::suspension};
template <>
inline constexpr Capabilities needed_for<StepBytes>{Capability::steps};

struct Up {
  std::uint32_t version = link::version;
  std::uint64_t session = 0;   // 0 with Join and Hello
  std::uint64_t sequence = 0;  // likewise
  std::variant<Join, Hello, Inventory, RunEnded, Health, Heartbeat, Relayed, RelayClosed, StepBytes,
               diagnostics::Probed, Leaving, UseFound>
      body;
  Term term;  // the highest that the worker has seen
};

struct Down {
  std::uint32_t version = link::version;
  std::uint64_t session = 0;   // 0 with Joined and Refused
  std::uint64_t sequence = 0;  // likewise, and with Reset
  std::variant<Joined, Refused, Reset, Welcome, Settings, StartRun, StopRun, SignalRun, SetTimeLimit, Forget, CloseStep,
               Recheck, Heartbeat, Relayed, RelayClosed, StepBytes, diagnostics::Probe, Dismissed, SetSuspended, Serve,
               LookForUse, Ping>
      body;
  Term term;  // the master's, as the message leaves
};

}  // namespace allot::link
