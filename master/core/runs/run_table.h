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
  std::string activity;                        // as its first node last said

  [[nodiscard]] const Run& run() const { return stored.run; }
  [[nodiscard]] const std::string& first_node() const { return run().placement.front().node; }
  [[nodiscard]] bool has_reported(const std::string& node) const;
  [[nodiscard]] bool is_cancelled() const { return stored.outcome && stored.outcome->ending == Ending::cancelled; }
  [[nodiscard]] Consumption used() const;
  // "suspended by amy"; empty if it is not.
  [[nodiscard]] std::string suspension() const;
  // The longest that any of its nodes may have, since an order to change it may not have arrived.
  [[nodiscard]] std::optional<Duration> enforced_limit() const;
  [[nodiscard]] std::optional<Time> unreachable_since(const std::string& node) const;
};

// The one table of runs, which are the attempts under way. It starts and stops them on their nodes, gathers the nodes'
// reports into one outcome, and reconciles what a returning node has with what it should have.
class RunTable {
 public:
  RunTable(Records& records, Accounts& accounts, Scheduler& scheduler, NodeRegistry& nodes);

  // These four carry out the scheduler's decisions.
  void start(const Run& run);
  // The first reason to stop a run is its outcome, except that a cancellation overrules a requeue or a retry.
  void stop(const StopOrder& order, Time now);
  void suspend(const SuspendOrder& order, Time now);
  // Holds its task if that was asked for, or the run came from a backup.
  void on_requeued(const Ended& ended, Time now);

  void signal(JobId task, std::uint32_t signal, api::SignalTarget target);
  void set_time_limit(JobId task, std::optional<Duration> limit, Time now);
  // With no name, it continues, unless it has yielded its cpus.
  void suspend_by_hand(JobId task, const std::string& user, Time now);
  // So that an owner cannot get round a queue's max_time, their pauses add up to no more than that.
  [[nodiscard]] std::optional<Duration> pause_left(const LiveRun& live) const;
  void continue_overdue(Time now);
  [[nodiscard]] std::optional<Time> wake_at() const;
  void hold_when_requeued(JobId task);
  void set_told(JobId task, const Told& told);
  StepId open_step(JobId task);

  void on_ended(Node& node, const link::RunEnded& report, Time now);
  void on_samples(const std::string& node, std::span<const link::Sample> samples, Time now);
  void reconcile(Node& node, const link::Inventory& inventory, Time now);
  // Its session has ended, so completing runs stop waiting for it.
  void node_departed(const std::string& node, Time now);
  // Until the node is back, or its part is given up. False if it was marked already.
  bool mark_unreachable(JobId task, const std::string& node, Time now);

  // These give parts up without their node's report, so the caller must know that they are over.
  void give_up(JobId task, const std::string& node, const std::string& why, Time now);
  // On a person's word, which overrules a failure that was waiting for these nodes.
  void give_up_on_request(JobId task, const std::vector<std::string>& nodes, const std::string& why, Time now);
  void node_gone(const std::string& node, const std::string& why, Time now);
  // Tells it to stop its runs, and gives them up without waiting.
  void node_removed(const std::string& node, Time now);

  [[nodiscard]] const LiveRun* find(JobId task) const;
  [[nodiscard]] const LiveRun* find(RunId run) const;
  // At most `most` of those that are running, in order.
  [[nodiscard]] std::vector<JobId> among(const TaskSet& tasks, std::size_t most = SIZE_MAX) const;
  [[nodiscard]] std::vector<JobId> on_node(const std::string& node) const;
  // Those of them that the node has not reported as ended.
  [[nodiscard]] std::vector<JobId> awaited_from(const std::string& node) const;
  // The nodes whose report the run lacks, and that are not connected.
  [[nodiscard]] std::vector<std::string> absent_nodes(const LiveRun& live) const;
  [[nodiscard]] const std::map<JobId, LiveRun>& live() const { return by_task_; }

 private:
  LiveRun& track(StoredRun stored);
  LiveRun* awaiting(RunId run, const std::string& node);
  [[nodiscard]] Payer payer_for(const Job& job) const;
  [[nodiscard]] link::StartRun start_order(const Run& run) const;
  void tell_unreported(const LiveRun& live, const auto& order);
  void update_suspension(LiveRun& live, Time now);
  void note_pause(const StoredRun& stored);
  void forget_pause(const Run& run);
  // The first to be over.
  [[nodiscard]] std::optional<std::pair<Time, JobId>> next_pause_end() const;
  void cut_short_for_deadline(const LiveRun& live, Time now);
  void take_report(LiveRun& live, const std::string& node, const Outcome& outcome, Time ended, Time now);
  void save_or_finish(LiveRun& live, Time now);
  void take_ends(Node& node, std::span<const link::RunEnded> ends, Time now);
  bool adopt(RunId run, const std::string& node, Time now);
  bool reopen(RunId run, const std::string& node, Time now);
  void take_back(const Ended& given_up, const Job& job, Time now);
  void repeat_orders(LiveRun& live, const std::string& node);

  Records& records_;
  Accounts& accounts_;
  Scheduler& scheduler_;
  NodeRegistry& nodes_;
  std::map<JobId, LiveRun> by_task_;
  std::map<std::string, std::set<JobId>> by_node_;
  // The runs that their owners have suspended, by queue. Each has the time at which its pauses would have begun, were
  // they one.
  std::map<std::string, std::set<std::pair<Time, JobId>>> paused_;
  std::map<RunId, std::string> to_hold_;  // with the reason, between their end and on_requeued()
  JobId first_job_since_restore_;
};

}  // namespace allot
