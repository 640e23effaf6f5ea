#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/vocabulary/job.h"
#include "common/vocabulary/node.h"
#include "common/vocabulary/run.h"
#include "common/vocabulary/step.h"

// What the master stores, besides the scheduler's records. Every later release must read these: see stored.capnp.
namespace allot {

struct Counters {
  JobId next_job{1};
  std::uint32_t next_window = 1;
};

struct StoredSite {
  std::string text;
  std::uint64_t revision = 0;
};

struct StoredAccess {
  std::string secret_key;
  std::string port;  // "0.0.0.0:7118"; empty: none is open
};

struct StoredJob {
  Job job;
  std::string script_hash;
  std::string context_hash;
  std::string via;          // the node that relayed it; empty on the master's host
  std::string receipt_key;  // on the first job of a submission
};

struct Receipt {
  std::vector<JobId> ids;
  std::string queue;
};

struct StoredRun {
  Run run;
  Uid owner{};
  // Set once its end is settled or asked for. It then only waits for its nodes to report.
  std::optional<Outcome> verdict;
  std::vector<std::string> reported;
  Consumption used;  // on those nodes
  Time last_report;
  bool time_limit_changed = false;
  std::uint32_t steps_opened = 0;
};

struct StoredStep {
  StepLayout layout;
  std::string via;
};

struct FinishedJob {
  JobId job{};
  Tally tally;
  std::string queue;
  std::string user;
  std::optional<Time> first_started;
  Time time;
};

// What a token passes on to the nodes that join with it.
struct Grant {
  bool local = false;  // on the master's host, and so trusted
  std::optional<Uid> only_user;
};

struct StoredToken {
  std::string key;
  Time expires;
  Grant grant;
};

struct StoredNode {
  std::string name;
  std::string key;
  Grant grant;
  Uid worker_uid{};
  std::optional<Hardware> hardware;  // from its first inventory on
  std::string confinement;
  std::string boot_id;
  std::string drained;  // by an admin, for this reason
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
};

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
};

}  // namespace allot
