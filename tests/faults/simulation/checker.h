#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tests/faults/simulation/planned_job.h"
#include "tests/faults/simulation/promises.h"
#include "worker/protocol/messages.h"

namespace allot::faults {

// Sees what really happens, which neither daemon does, and throws BrokenPromise. It knows nothing of their insides.
class Checker {
 public:
  Checker(const Environment& env, const std::vector<PlannedJob>& plans, Duration node_timeout)
      : env_(env), plans_(plans), node_timeout_(node_timeout) {}

  void add_node(const std::string& name, const Hardware& hardware) { nodes_[name].hardware = hardware; }

  void on_master_started();
  void on_master_awake();
  // The master has committed the turn in which it said this, and may not live to send it.
  void on_order(const std::string& node, const link::Down& order);

  // Something has happened to the node that may cost any run on it.
  void on_trouble(const std::string& node) { nodes_.at(node).troubled = env_.now(); }
  void on_launched(const worker::Assignment& assignment);
  void on_told_to_stop(const std::string& node, RunId run);
  // With no outcome, its supervisor died with it.
  void on_gone(const std::string& node, RunId run, const std::optional<Outcome>& outcome);

  void check(const NodeView& node) const;
  // Once all work is over.
  void check(const PlannedJob& plan, const JobView& job) const;

 private:
  struct NodeTruth {
    Hardware hardware;
    std::map<RunId, worker::RunRecord> processes;
    Time heard;  // by the master, or a little earlier
    std::optional<Time> troubled;
  };
  struct RunTruth {
    const PlannedJob* plan = nullptr;
    Run run;
    bool began = false;
    std::optional<Outcome> outcome;  // of its script
  };

  void on_first_order(const link::StartRun& order);
  void check_succession(const RunTruth& earlier) const;
  void check_capacity(const std::string& node) const;
  void check_licences() const;
  void check(const PlannedJob& plan, JobId task, const TaskView& view) const;
  [[nodiscard]] bool met_trouble(const RunTruth& truth) const;
  [[nodiscard]] const RunTruth* latest(JobId task) const;

  const Environment& env_;
  const std::vector<PlannedJob>& plans_;
  Duration node_timeout_;
  std::map<std::string, NodeTruth> nodes_;
  std::map<RunId, RunTruth> runs_;
};

}  // namespace allot::faults

template <>
struct fmt::formatter<allot::RunId> : fmt::formatter<std::string_view> {
  auto format(allot::RunId run, auto& context) const {
    return fmt::format_to(context.out(), "attempt {} of task {}", run.attempt, run.task);
  }
};
