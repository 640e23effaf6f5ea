#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tests/faults/simulation/planned_job.h"
#include "tests/faults/simulation/promises.h"
#include "worker/protocol/messages.h"

namespace allot::faults {

// Sees what really happens to every run, which neither daemon does, and throws BrokenPromise. It knows nothing of their
// insides. Nodes go by their address, since overflow workers share names.
class Checker {
 public:
  struct KnownRun {
    const PlannedJob* plan = nullptr;
    Run run;
    std::vector<std::string> addresses;   // in the order of the placement
    std::set<std::string> remembered_by;  // the nodes that began it, and were not told to forget it
    bool began = false;
    bool was_replaced = false;
    bool was_ordered_to_stop = false;  // its nodes may not have heard yet
    std::optional<Outcome> outcome;    // of its script
    Time ended;

    // After a restore, one of these two is set.
    bool is_in_backup = false;
    bool missed_by_backup = false;
    bool may_be_lost_by_restore = false;
    bool was_forgotten_at_restore = false;  // by the node of its script
  };

  Checker(const Environment& env, const std::vector<PlannedJob>& plans, Duration node_timeout)
      : env_(env), plans_(plans), node_timeout_(node_timeout) {}

  void add_node(const std::string& address, const std::string& name, const Hardware& hardware = {},
                std::optional<Time> outer_job_ends = std::nullopt);

  void on_master_started();
  void on_master_awake();
  // The turn in which the master said this will not be undone, but it may not live to send it.
  void on_order(const std::string& address, const link::Down& order, Time said);
  // The store is back to what it was after the master's turn at that time.
  void on_restore(Time backup_began);

  // Something has happened to the node that may cost any run on it.
  void on_trouble(const std::string& address) { nodes_.at(address).troubled = env_.now(); }
  // It stops its runs unasked, or is gone.
  void on_leaving(const std::string& address) { nodes_.at(address).is_leaving = true; }
  void on_worker_exit(const std::string& address) const;
  void on_launched(const std::string& address, const worker::RunRecord& record);
  void on_told_to_stop(const std::string& address, RunId run);
  // It has been suspended, or continued.
  void on_suspension(const std::string& address, const worker::RunRecord& record);
  void on_booked(const Window& booking) { bookings_.push_back(booking); }
  // With no outcome, its supervisor died with it.
  void on_gone(const std::string& address, RunId run, const std::optional<Outcome>& outcome);

  void check(const NodeView& node) const;
  // These two once all work is over.
  void check(const PlannedJob& plan, const JobView& job) const;
  void check_usage(Uid user, const UsageSum& usage) const;

  // Null unless the master's store has had it.
  [[nodiscard]] const KnownRun* find(RunId run) const;
  // Those whose script is running.
  [[nodiscard]] std::vector<const KnownRun*> live_runs() const;
  // Its script is running, and the master has no excuse for thinking otherwise.
  [[nodiscard]] bool is_undisturbed(const KnownRun& run) const { return is_live(run) && !met_trouble(run); }
  // The master has ordered it to stop, or has been given a reason to and may not yet reach its nodes.
  [[nodiscard]] bool may_be_ending(const KnownRun& run) const;
  [[nodiscard]] bool had_trouble(const std::string& address, Time since) const;
  // Some run of it was on a node that has gone for good.
  [[nodiscard]] bool has_lost_a_node(const PlannedJob& plan) const;
  [[nodiscard]] bool has_had_session(const std::string& address) const;
  [[nodiscard]] bool was_dismissed(const std::string& address) const;

 private:
  struct Process {
    worker::RunRecord record;
    KnownRun* run = nullptr;
    Time began;
    bool was_suspended = false;
  };
  struct KnownNode {
    std::string name;
    Hardware hardware;
    std::optional<Time> outer_job_ends;
    std::map<RunId, KnownRun*> ordered;
    std::map<RunId, Process> processes;
    Time heard;  // by the master, or a little earlier
    std::optional<Time> troubled;
    bool is_leaving = false;
    bool has_had_session = false;
    bool was_dismissed = false;
  };

  void on_start_order(KnownNode& node, const link::StartRun& order);
  void on_first_order(const link::StartRun& order);
  void check_may_start(const PlannedJob& plan, const link::StartRun& order) const;
  void check_may_take(const KnownNode& node, const PlannedJob& plan, const Run& run) const;
  void check_succession(const KnownRun& earlier) const;
  void check_keeps_out_of_bookings(const KnownRun& run) const;
  void check_capacity(const KnownNode& node) const;
  void check_is_only_attempt(const KnownRun& run) const;
  void check_licences() const;
  void check(const PlannedJob& plan, JobId task, const TaskView& view) const;
  [[nodiscard]] bool has_succeeded(JobId task) const;
  [[nodiscard]] bool may_have_failed(const PlannedJob& plan) const;
  [[nodiscard]] bool is_live(const KnownRun& run) const;
  [[nodiscard]] bool may_be_given_up_alive(const KnownRun& run) const;
  [[nodiscard]] bool met_trouble(const KnownRun& run) const;
  [[nodiscard]] KnownRun* latest(JobId task) const;

  const Environment& env_;
  const std::vector<PlannedJob>& plans_;
  Duration node_timeout_;
  std::map<std::string, KnownNode> nodes_;
  std::map<std::string, std::string> address_of_;  // by name: the node that last opened a session
  std::deque<KnownRun> all_runs_;
  // Without those that a backup missed, whose numbers the restored master gives out again.
  std::map<RunId, KnownRun*> runs_;
  Time restored_at_;
  std::vector<Window> bookings_;
};

}  // namespace allot::faults

template <>
struct fmt::formatter<allot::RunId> : fmt::formatter<std::string_view> {
  auto format(allot::RunId run, auto& context) const {
    return fmt::format_to(context.out(), "attempt {} of task {}", run.attempt, run.task);
  }
};
