#pragma once

#include <cstdint>

#include "common/steps/messages.h"
#include "worker/launch/job_environment.h"

namespace allot::worker {

// How each of this node's tasks of a step is to be started.
class TaskPlans {
 public:
  // The client's word is checked against the run, since its owner can send anything.
  static Result<TaskPlans> of(steps::Start start, const Assignment& assignment);

  [[nodiscard]] const steps::Start& start() const { return start_; }
  [[nodiscard]] std::uint32_t node() const { return node_; }
  [[nodiscard]] const StepShare& share() const { return start_.layout.nodes[node_]; }
  [[nodiscard]] const std::vector<std::uint32_t>& ranks() const { return ranks_; }
  [[nodiscard]] bool feeds(std::uint32_t rank) const { return rank - start_.first_fed < start_.fed_count; }
  // Several tasks may write one file, and so none of them can be the one to empty it.
  [[nodiscard]] bool must_empty_shared_files() const;

  // Streams that are not files are left as /dev/null. It points into this.
  [[nodiscard]] ProcessPlan plan_for(std::uint32_t rank) const;
  // Of a process that only empties that task's files.
  [[nodiscard]] ProcessPlan emptying_plan_for(std::uint32_t rank) const;

 private:
  TaskPlans(steps::Start start, std::uint32_t node, const Assignment& assignment, std::vector<CpuSet> cpus);
  void give_cards(ProcessPlan& plan, std::size_t local_rank) const;

  steps::Start start_;
  std::uint32_t node_;
  const Assignment* assignment_;
  std::vector<std::uint32_t> ranks_;
  std::vector<CpuSet> cpus_;  // of each
  Context context_;
  Labels values_;
  std::array<std::optional<StaleTimes>, 3> stale_;  // as in ProcessPlan
};

}  // namespace allot::worker
