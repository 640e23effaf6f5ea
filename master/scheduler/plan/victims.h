#pragma once

#include <optional>
#include <span>
#include <vector>

#include "master/scheduler/plan/state.h"

namespace allot::scheduling {

struct Victim {
  const Claim* claim = nullptr;
  bool is_suspended = false;  // for its cpus, and not requeued
};

struct Preemption {
  Placement placement;
  std::vector<Victim> victims;  // none could be spared
};

// Whether its end frees anything on `nodes`, or of the cluster's resources that are needed.
bool is_in_the_way(const Claim& claim, const NodeSet& nodes, const Need& need);

// Finds the runs that would have to yield for a job to start. It lasts until any claim changes.
class VictimSearch {
 public:
  // Among the runs of tiers that yield and have a lower rank.
  VictimSearch(const SchedulerState& state, Planner& planner, std::int64_t rank, Time now);

  [[nodiscard]] std::int64_t rank() const { return rank_; }
  [[nodiscard]] bool has_candidates() const { return !candidates_.empty(); }
  // On some of `nodes`, without delaying a reservation, and from the runs that would lose least work.
  // `likely_end` is as in Planner::place_by_guess().
  [[nodiscard]] std::optional<Preemption> find(const Need& need, const NodeSet& nodes,
                                               std::optional<Time> likely_end = {}) const;

 private:
  // Those of `nodes` that the other jobs fill as much as one of the placement's.
  [[nodiscard]] NodeSet as_full_as(const Placement& placement, const NodeSet& nodes) const;
  [[nodiscard]] Freed freed_by(std::span<const Victim> victims) const;

  const Inventory& inventory_;
  Planner& planner_;
  std::int64_t rank_;
  Time now_;
  std::vector<const Claim*> lending_;  // whose cpus this rank may have already
  std::vector<Victim> candidates_;     // the cheapest first
  Freed by_all_;
};

}  // namespace allot::scheduling
