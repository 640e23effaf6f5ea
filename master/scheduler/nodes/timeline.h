#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <unordered_map>

#include "master/scheduler/nodes/placement.h"

namespace allot::scheduling {

// Resources that are kept for a start in the future.
struct Reservation {
  // None: runs without a time limit are in the way, and the nodes drain for as long as it takes.
  std::optional<Time> start;
  Placement placement;
  NodeSet nodes;
  // What runs that outlast `start` may still take.
  std::unordered_map<NodeIndex, Room> spare;
  Room shared_spare;
  NodeSet exhausted;  // those without a cpu to spare

  [[nodiscard]] bool outlasted_by(Time deadline) const { return !start || deadline > *start; }
  // Keep `spare` true as runs come and go.
  void note_taken(const Placement& run, Time deadline);
  void note_given(const Placement& run, Time deadline);
  // Whether the promised start can no longer be met.
  [[nodiscard]] bool broken() const;
};

// Answers "when is this much free, for this long?" from the runs' time limits. It knows nothing of jobs.
class Timeline {
 public:
  using Releases = std::multimap<Time, const Placement*>;

  struct Search {
    std::optional<Reservation> found;
    std::uint64_t effort = 0;  // nodes and runs looked at
  };

  explicit Timeline(const Inventory& inventory) : inventory_(inventory) {}

  // The placement must stay where it is until it is removed.
  Releases::iterator add(const Placement& placement, Time deadline) { return releases_.emplace(deadline, &placement); }
  void remove(Releases::iterator release) { releases_.erase(release); }

  // The first time at which `nodes` are sure to have room, outside any maintenance window.
  [[nodiscard]] Search earliest(const Need& need, const NodeSet& nodes, Time now) const;
  // The nodes that are closest to having room, to be kept until they do.
  [[nodiscard]] std::optional<Reservation> drain(const Need& need, const NodeSet& nodes, Time now) const;

 private:
  const Inventory& inventory_;
  Releases releases_;
};

}  // namespace allot::scheduling
