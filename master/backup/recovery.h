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

// For a standby's copy, last written at `as_of`, that its master may have gone on without.
Recovered recover_stale_copy(Tables& tables, Time as_of, Time now);

// For one that is thought to be whole. It only moves job ids on, past any that a master which was cut off has given.
Recovered skip_possible_ids(Tables& tables, Time as_of, Time now);

}  // namespace allot
