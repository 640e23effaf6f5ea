#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/vocabulary/job.h"
#include "common/vocabulary/run.h"

// What the scheduler needs back after a restart, besides its jobs and runs.
namespace allot {

// A waiting task that has run before.
struct Rerun {
  JobId task{};
  Attempt next_attempt{};
  std::uint32_t failures = 0;
};

// An active job's state. It is saved at every change, so its size must not grow with the tasks that have finished.
struct Progress {
  JobId job{};
  TaskSet waiting;  // neither running nor finished
  TaskSet held;     // among those
  std::vector<Rerun> reruns;
  std::uint32_t completed = 0;
  std::uint32_t failed = 0;
  std::uint32_t cancelled = 0;
  std::optional<Time> first_started;
};

// What one user has used under one account. It does not depend on the share tree, and so survives changes to it.
struct UsageRecord {
  std::string user;
  std::string account;
  double cpu_seconds = 0;  // weighted and decayed
  Time as_of;
};

}  // namespace allot
