#pragma once

#include <optional>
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
  // These two are for a node of its own that has joined.
  virtual void complete_offer(const Node& node, NodeOffer& offer) const = 0;
  [[nodiscard]] virtual std::optional<Hardware> declared_hardware(const Node& node) const = 0;
  virtual void offer_absent_nodes(Time now) = 0;
  // The node is leaving, removed, or lost with nothing on it. Its jobs are requeued, and it can be started afresh.
  virtual void release(const std::string& name, std::string_view why, Time now) = 0;

  virtual void on_site_changed(const Site& before, Time now) = 0;
  virtual void on_node_up(const Node& node, Time now) = 0;
  virtual void on_run_started(const Run& run) = 0;
  virtual void advance(Time now) = 0;
  [[nodiscard]] virtual std::optional<Time> wake_at() const = 0;
};

}  // namespace allot
