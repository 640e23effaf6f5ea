#pragma once

#include <map>
#include <optional>
#include <string>

#include "master/core/jobs/bundles.h"
#include "master/core/nodes/maintenance.h"
#include "master/core/runs/run_table.h"

namespace allot {

// Provides the cluster's own nodes, by the site's commands to sleep and to wake.
//
//   awake -> going    it has been idle, and its worker has just seen nobody use the host
//   going -> asleep   the command has ended, and the node has hung up or does not answer
//   going -> awake    it still answers, shortly after the command has failed or long after it has succeeded
//   asleep -> waking  it is wanted
//   waking -> failed  the command has failed, or the node has not come in time. It is tried again, but not counted on
//
// From the last three, a node that connects is awake, whoever woke it. A phase is on disk before its command runs, and
// only a node that is awake gets jobs. No time is stored: after a restart each phase has its time afresh.
class Power final : public NodeProvider {
 public:
  Power(Records& records, Scheduler& scheduler, NodeRegistry& nodes, const RunTable& runs,
        const Maintenance& maintenance, const Bundles& bundles, const Host& host, Outbox& outbox, Time now);

  void on_use_found(const std::string& name, const std::string& use, Time now);
  void on_command_done(const NodeCommand& order, const Result<std::string>& outcome, Time now);
  // On request. A node that is down may be asleep without our knowing, so it is tried too.
  void wake(const std::string& name, Time now);

  [[nodiscard]] bool is_asleep(const std::string& name) const;
  // Adds what has gone wrong, and why an idle node stays awake.
  void describe(const Node& node, NodeView& view) const;

 private:
  // Of a node that is awake.
  struct Idleness {
    std::optional<Time> since;
    Time next_look;
    std::optional<Time> found_unused;
    std::string use;  // as its worker last said
  };
  // Of the present phase.
  struct Progress {
    Time since;
    std::string boot_id;           // before it was told to sleep
    std::optional<Time> answered;  // by the latest command
    std::string failure;           // of the sleep command
    bool is_repeat = false;        // the wake command has succeeded once
    bool is_inherited = false;     // from the last master, whose command may have worked
    Time pinged;
    int unanswered_pings = 0;
  };
  struct Watch {
    Idleness idleness;
    Progress progress;
    bool has_command = false;  // one at a time, or they might take effect in the wrong order
    bool is_asked_for = false;
    Time next_command;
    std::uint32_t failures = 0;  // in a row
    std::string sleep_fault;
    std::string why_awake;
  };

  [[nodiscard]] bool provides(const std::string& name) const override;
  void complete_offer(const Node& node, NodeOffer& offer) const override;
  void on_site_changed(const Site& before, Time now) override;
  void on_node_up(Node& node, Time now) override;
  void on_run_started(const Run& run) override;
  [[nodiscard]] bool is_in_use() const override;
  void review(Time now) override;
  [[nodiscard]] std::optional<Time> next_deadline() const override { return is_in_use() ? deadline_ : std::nullopt; }

  [[nodiscard]] Names wanted_by_jobs(Time now);
  // Both are empty if there is none.
  [[nodiscard]] std::string reason_to_be_up(const Node& node, Time now);
  [[nodiscard]] std::string reason_to_stay_up(const Node& node, Time now);
  void review_awake(Node& node, Watch& watch, bool is_wanted, Time now);
  void review_going(Node& node, Watch& watch, Time now);
  void review_stopped(Node& node, Watch& watch, bool is_wanted, Time now);

  void enter(Node& node, std::optional<SleepPhase> phase, Time now, std::string fault = {});
  void order(NodeCommand::Purpose purpose, const Node& node, Watch& watch);
  void give_up_sleeping(Node& node, Watch& watch, Time now);
  void give_up_waking(Node& node, Watch& watch, const std::string& why, Time now);
  // Returns the fault in words that every user may read.
  [[nodiscard]] std::string report(const Node& node, Watch& watch, std::string event, std::string_view gist,
                                   std::string_view why);
  // If not, a review is due then.
  bool has_come(Time time, Time now);
  [[nodiscard]] Duration timeout() const;

  Records& records_;
  Scheduler& scheduler_;
  NodeRegistry& nodes_;
  const RunTable& runs_;
  const Maintenance& maintenance_;
  const Bundles& bundles_;
  const Host& host_;
  Outbox& outbox_;
  std::map<std::string, Watch> watches_;
  Names chosen_;  // by the site's selector, at the latest review
  std::size_t commands_running_ = 0;
  Time reconnecting_until_;  // after a restart, a node that is away may be about to return
  std::optional<Time> deadline_;
};

}  // namespace allot
