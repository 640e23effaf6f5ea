#pragma once

#include <cstdint>

#include "master/records/records.h"

// A store that was salvaged or restored has missed part of its own history.
namespace allot {

// What the store that a backup replaces knows better.
struct LaterStore {
  Counters counters;
  StoredAccess access;
  StoredDashboard dashboard;
  std::vector<StoredNode> nodes;

  static LaterStore read(Tables& tables);
};

struct Recovery {
  Time taken;        // the backup
  LaterStore later;  // empty if there is none that can be read
};

struct Recovered {
  JobId next_job{};
  std::uint64_t active_jobs = 0;
  std::uint64_t held_jobs = 0;  // by this
};

// Makes a backup's records safe to start from, whatever has happened since it was taken.
Recovered recover(Tables& tables, const Recovery& recovery, Time now);
// Likewise for what a salvage has kept.
Recovered recover_salvaged(Tables& tables, Time now);

}  // namespace allot
