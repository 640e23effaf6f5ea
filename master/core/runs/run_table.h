#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "master/core/nodes/node_registry.h"
#include "master/records/accounts.h"

namespace allot {

struct LiveRun {
  StoredRun stored;
  std::map<std::string, Consumption> sampled;  // by node, until it reports

  [[nodiscard]] const Run& run() const { return stored.run; }
  [[nodiscard]] const std::string& first_node() const { return run().placement.front().node; }
  [[nodiscard]] bool has_reported(const std::string& node) const;
  [[nodiscard]] Consumption used() const;
};

// The one table of runs, which are the attempts under way. It starts and stops them on their nodes, gathers the nodes'
// reports into one outcome, and reconciles what a returning node has with what it should have.
class RunTable {
 public:
  RunTable(Records& records, Accounts& accounts, Scheduler& scheduler, NodeRegistry& nodes);

  // These two carry out the scheduler's decisions.
  void start(const Run& run);
  // The first reason to stop a run is its outcome, except that a cancellation overrules a requeue or a retry.
  void stop(const StopOrder& order, Time now);

  void signal(JobId task, std::uint32_t signal, api::SignalTarget target);
  void set_time_limit(JobId task, std::optional<Duration> limit, Time now);
  StepId open_step(JobId task);

  void on_ended(Node& node, const link::RunEnded& report, Time now);
  void on_samples(const std::string& node, std::span<const link::Sample> samples);
  void reconcile(Node& node, const link::Inventory& inventory, Time now);
  // Its session has ended, so completing runs stop waiting for it.
  void node_departed(const std::string& node, Time now);
  // It has been silent for node_timeout.
  void node_lost(const std::string& node, const std::string& why, Time now);
  // Tells it to stop its runs, and gives them up without waiting.
  void node_removed(const std::string& node, Time now);

  [[nodiscard]] const LiveRun* find(JobId task) const;
  [[nodiscard]] const LiveRun* find(RunId run) const;
  // At most `most` of those that are running, in order.
  [[nodiscard]] std::vector<JobId> among(const TaskSet& tasks, std::size_t most = SIZE_MAX) const;
  [[nodiscard]] std::vector<JobId> on_node(const std::string& node) const;
  [[nodiscard]] const std::map<JobId, LiveRun>& live() const { return by_task_; }

 private:
  LiveRun& track(StoredRun stored);
  LiveRun* awaiting(RunId run, const std::string& node);
  [[nodiscard]] Payer payer_for(const Job& job) const;
  [[nodiscard]] link::StartRun start_order(const Run& run) const;
  void tell_unreported(const LiveRun& live, const auto& order);
  void take_report(LiveRun& live, const std::string& node, const Outcome& outcome, Time ended, Time now);
  void save_or_finish(LiveRun& live, Time now);
  void take_ends(Node& node, std::span<const link::RunEnded> ends, Time now);
  bool adopt(RunId run, const std::string& node, Time now);
  void repeat_orders(LiveRun& live, const std::string& node);

  Records& records_;
  Accounts& accounts_;
  Scheduler& scheduler_;
  NodeRegistry& nodes_;
  std::map<JobId, LiveRun> by_task_;
  std::map<std::string, std::set<JobId>> by_node_;
};

}  // namespace allot
