#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "common/site/site.h"
#include "master/core/nodes/node.h"
#include "master/scheduler/types/node_offer.h"

namespace allot {

// Starts nodes when jobs need them, and stops them when they are idle. It offers the scheduler the nodes that it could
// start, and starts those that Scheduler::wanted_nodes() names.
class NodeProvider {
 public:
  virtual ~NodeProvider() = default;

  // Whether that is one of its nodes, joined or on its way.
  [[nodiscard]] virtual bool provides(const std::string& name) const = 0;
  // For a node of its own that has joined.
  virtual void complete_offer(const Node& node, NodeOffer& offer) const = 0;

  virtual void on_site_changed(const Site& before, Time now) = 0;
  virtual void on_node_up(Node& node, Time now) = 0;
  virtual void on_run_started(const Run& run) = 0;

  // A review tries out the whole queue, so it follows a turn only after a pause.
  void advance(Time now);
  [[nodiscard]] std::optional<Time> wake_at() const;

 protected:
  using Names = std::set<std::string>;

  void review_at_once(Time now) { next_review_ = now; }

 private:
  [[nodiscard]] virtual bool is_in_use() const = 0;
  virtual void review(Time now) = 0;
  // When a review could next decide anything, if no further event comes.
  [[nodiscard]] virtual std::optional<Time> next_deadline() const = 0;

  Time next_review_;
  bool review_is_due_ = true;
};

// A provider whose nodes are another cluster's. They are members only while they are up, and are not ours to fence.
class NodeLender : public NodeProvider {
 public:
  [[nodiscard]] virtual std::optional<Hardware> declared_hardware(const Node& node) const = 0;
  virtual void offer_absent_nodes(Time now) = 0;
  // The node is leaving, removed, or lost with nothing on it. Its jobs are requeued, and it can be started afresh.
  virtual void release(const std::string& name, std::string_view why, Time now) = 0;
};

}  // namespace allot
