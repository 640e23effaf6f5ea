#pragma once

#include <optional>
#include <unordered_map>

#include "master/scheduler/plan/state.h"

namespace allot::scheduling {

// Hands out resources that need not be there yet, to learn which provided nodes the queue has a use for. The cluster's
// own come before borrowed ones, and those on their way before those that would have to be started.
class TrialPlacement {
 public:
  // Which of the cluster's own to start, when one more is needed.
  enum class Choice { tightest, roomiest };

  TrialPlacement(const SchedulerState& state, Choice choice, Time now);

  // Where the job could start once some provided nodes are up.
  std::optional<Placement> place_soon(JobId job, const Route& route);
  // For a job that has no such place: the cluster's own nodes that it will run on, once they are free. It can reserve
  // only those that are up, and without a reservation it might starve.
  std::optional<Placement> place_later(const Route& route);
  // Likewise with the nodes that have failed to start.
  std::optional<Placement> place_on_failing(const Route& route);

  // Each is for what the one in the same place above has found.
  void take(const Placement& placement);
  void keep(const Placement& placement);
  void retry(const Placement& placement);

  [[nodiscard]] bool has_shared_for(const Need& need) const { return covers(shared_.counted, need.shared); }
  [[nodiscard]] bool is_concerned(const Need& need) const { return need.nodes.intersects(in_question_); }
  // Every node in question has a use, so a long queue costs no more than that.
  [[nodiscard]] bool done() const { return in_question_.within(wanted_); }
  [[nodiscard]] const NodeSet& wanted() const { return wanted_; }
  // How many of the cluster's own would have to be started.
  [[nodiscard]] std::uint32_t own_started() const { return (own_.startable & wanted_).count(); }

 private:
  struct Pool {
    NodeSet coming;
    NodeSet startable;
  };
  using Placer = std::function<std::optional<Placement>(const NodeSet& nodes)>;

  std::optional<Placement> place_on_own(const Route& route, const Placer& place_on);
  std::optional<Placement> place_on_borrowed(const Placer& place_on);
  std::optional<Placement> start_fewest(const Route& route, const NodeSet& beside, const Placer& place_on);
  [[nodiscard]] std::vector<NodeIndex> roomiest_first(const Route& route) const;
  std::optional<Placement> place_now(JobId job, const Need& need, const NodeSet& nodes);
  [[nodiscard]] std::optional<Placement> place_when_free(const Need& need, const NodeSet& nodes) const;
  NodeResources& available_on(NodeIndex node);

  const SchedulerState& state_;
  const Inventory& inventory_;
  Choice choice_;
  Time now_;
  NodeResources shared_;
  NodeSet vacant_;  // or it would be, without the spare runs
  Pool own_;
  Pool borrowed_;
  NodeSet failing_;
  NodeSet in_question_;  // the provided nodes that could be started, or stopped
  NodeSet filling_;
  NodeSet wanted_;
  std::unordered_map<NodeIndex, NodeResources> available_;
  NodeResources unreserved_;
};

}  // namespace allot::scheduling
