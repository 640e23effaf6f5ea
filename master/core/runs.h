#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "master/core/fleet.h"
#include "master/core/ledger.h"
#include "master/records/accounts.h"

namespace allot {

struct LiveRun {
  StoredRun stored;
  std::map<std::string, Consumption> sampled;  // by node, until it reports

  [[nodiscard]] const Run& run() const { return stored.run; }
  [[nodiscard]] bool has_reported(const std::string& node) const;
  [[nodiscard]] Consumption used() const;
};

struct RunOver {
  RunId run;
  Outcome outcome;
};

// The attempts under way: starts and stops them on their nodes, gathers the nodes' reports into one outcome, and
// squares what a returning node has with what it should have.
class Runs {
 public:
  Runs(Records& records, Accounts& accounts, Scheduler& scheduler, Ledger& ledger, Fleet& fleet);

  void start(const Run& run);
  // The first cause to stop a run is its verdict, except that a cancellation overrules a requeue or a retry.
  void stop(JobId task, const Outcome& why, Time now);
  void signal(JobId task, std::uint32_t signal, api::SignalTarget target);
  void set_time_limit(JobId task, std::optional<Duration> limit, Time now);
  StepId open_step(JobId task);

  void on_ended(Node& node, const link::RunEnded& report, Time now);
  void on_samples(const std::string& node, std::span<const link::Sample> samples);
  void reconcile(Node& node, const link::Inventory& inventory, Time now);
  void node_departed(const std::string& node, Time now);
  void node_lost(const std::string& node, const std::string& why, Time now);
  // Tells it to stop its runs, and gives them up without waiting.
  void node_removed(const std::string& node, Time now);

  [[nodiscard]] const LiveRun* find(JobId task) const;
  [[nodiscard]] const LiveRun* find(RunId run) const;
  // At most `most` of those that are running, in order.
  [[nodiscard]] std::vector<JobId> among(const TaskSet& tasks, std::size_t most = SIZE_MAX) const;
  [[nodiscard]] std::vector<JobId> on_node(const std::string& node) const;
  [[nodiscard]] std::vector<JobId> all() const;
  [[nodiscard]] const std::map<JobId, LiveRun>& live() const { return by_task_; }
  std::vector<RunOver> take_over() { return std::exchange(over_, {}); }

 private:
  LiveRun& track(StoredRun stored);
  LiveRun* awaiting(RunId run, const std::string& node);
  [[nodiscard]] Payer payer_for(const Job& job) const;
  [[nodiscard]] link::StartRun start_order(const Run& run) const;
  void tell_unreported(const LiveRun& live, const auto& order);
  void take_report(LiveRun& live, const std::string& node, const Outcome& outcome, Time ended, Time now);
  void save_or_finish(LiveRun& live, Time now);
  bool adopt(RunId run, const std::string& node, Time now);
  void repeat_orders(LiveRun& live, const std::string& node);

  Records& records_;
  Accounts& accounts_;
  Scheduler& scheduler_;
  Ledger& ledger_;
  Fleet& fleet_;
  std::map<JobId, LiveRun> by_task_;
  std::map<std::string, std::set<JobId>> by_node_;
  std::vector<RunOver> over_;
};

}  // namespace allot
