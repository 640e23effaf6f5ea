#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "master/core/runs/run_table.h"

namespace allot {

// Decides what becomes of the runs on a node that has been silent for node_timeout. Silence does not show that they
// are over, so each is given up only once the node is fenced or has run out of time for it, or if it may run twice.
class LostNodes {
 public:
  LostNodes(const Records& records, const Scheduler& scheduler, NodeRegistry& nodes, RunTable& runs, const Host& host,
            Outbox& outbox)
      : records_(records), scheduler_(scheduler), nodes_(nodes), runs_(runs), host_(host), outbox_(outbox) {}

  void on_lost(const std::string& name, Time now);
  void advance(Time now);
  void on_fenced(const NodeCommand& order, const Result<std::string>& outcome, Time now);
  [[nodiscard]] std::optional<Time> wake_at() const;

  // Which nodes the run has no word from, and what its owner can do. Empty if it has word from all.
  [[nodiscard]] std::string reason_of(const LiveRun& live) const;
  // What else would end the wait.
  [[nodiscard]] std::vector<std::string> prospects_of(const LiveRun& live) const;

 private:
  struct Loss {
    Time since;
    Time next_fence;
    bool is_being_fenced = false;
    bool fence_has_failed = false;
  };

  // False once nothing depends on the node.
  bool review(const std::string& name, Loss& loss, Time now);
  void mark_runs(const std::string& name, Time now);
  void tell_people(const std::string& name, const std::map<std::string, std::vector<std::string>>& jobs_by_address);
  void fence(const Node& node, Loss& loss, Time now);
  [[nodiscard]] bool can_fence(const std::string& name) const;
  [[nodiscard]] std::optional<Time> over_by(const LiveRun& live, const UnreachablePart& part) const;

  const Records& records_;
  const Scheduler& scheduler_;
  NodeRegistry& nodes_;
  RunTable& runs_;
  const Host& host_;
  Outbox& outbox_;
  // Not stored: after a restart each node gets node_timeout afresh, in which it may bring the real outcomes.
  std::map<std::string, Loss> losses_;
  std::size_t fences_running_ = 0;
  Time next_review_;
};

}  // namespace allot
