#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/protocol/link.h"
#include "worker/protocol/cpu_set.h"

// What a node keeps on its disk.
namespace allot::worker {

// Held against the node, never against the job.
struct NodeFault {
  std::string reason;
  bool drains_at_once = false;  // else only when it keeps happening
};

// All that a new worker needs in order to take a run over.
struct RunRecord {
  std::uint32_t page = 0;  // its place in the journal
  RunId run;
  Uid owner{};
  Resources held;
  bool memory_limited = false;
  std::vector<GpuShare> cards;
  CpuSet cpus;         // empty: not bound
  std::string cgroup;  // its directory; empty: none

  std::string supervisor;
  std::string boot;                // see boot_identity()
  std::int32_t leader = 0;         // the pid, and so the session, of its program
  std::uint64_t leader_ticks = 0;  // that process began no later, in clock ticks since boot
  // By which the worker ends a run whose supervisor is stuck.
  std::uint64_t running_since = 0;  // in those ticks; 0 before its processes start, and once they have ended
  std::optional<Duration> time_limit;

  std::optional<link::RunEnded> end;
  std::optional<NodeFault> fault;
  bool suspended = false;
  bool one_thread_a_core = false;  // of `cpus`, should it be given others
};

struct JournalHeader {
  std::uint32_t format = 0;
  std::uint64_t identity = 0;
};

// How a node that has joined finds its master again.
struct NodeCredentials {
  std::string endpoint;
  std::string master_key;
  std::string secret_key;
  std::vector<std::string> masters;  // as in link::Settings
  Term term;                         // the highest that it has seen
};

// For allot-access, which must work while the master is away.
struct LoginPolicy {
  NodeLogin node_login = NodeLogin::never;
  People admins;
};

}  // namespace allot::worker
