#pragma once

#include <optional>
#include <span>
#include <vector>

#include "master/scheduler/plan/state.h"

namespace allot::scheduling {

struct Preemption {
  Placement placement;
  std::vector<const Claim*> victims;  // none could be spared
};

// Finds the runs that would have to yield for a job to start. It lasts until any claim changes.
class VictimSearch {
 public:
  // Among the runs of tiers that yield and have a lower rank.
  VictimSearch(const SchedulerState& state, Planner& planner, std::int64_t rank, Time now);

  [[nodiscard]] std::int64_t rank() const { return rank_; }
  [[nodiscard]] bool has_candidates() const { return !candidates_.empty(); }
  // On some of `nodes`, without delaying a reservation, and from the runs that would lose least work.
  [[nodiscard]] std::optional<Preemption> find(const Need& need, const NodeSet& nodes) const;

 private:
  using Runs = std::vector<const Claim*>;

  [[nodiscard]] Freed freed_by(std::span<const Claim* const> runs) const;

  const Inventory& inventory_;
  Planner& planner_;
  std::int64_t rank_;
  Time now_;
  Runs candidates_;  // the cheapest first
  Freed by_all_;
};

}  // namespace allot::scheduling
