#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "master/scheduler/nodes/fit.h"

namespace allot::scheduling {

// A round of matching looks at every shape, and most of its time would go on cache misses. So what it takes to turn
// a need down is kept together here, and needs with the same nodes share one set.
struct NeedSummary {
  MinimumNeed minimum;  // of the first part
  std::shared_ptr<const NodeSet> nodes;
  bool scarce = false;    // it needs GPUs or counted resources
  bool plain = false;     // it needs nothing but the minimum
  bool has_pass = false;  // to some booking
};

// All that one run needs at once.
struct Need {
  NeedSummary summary;  // only a route's has one
  Cpus cpus;            // at least
  std::optional<Duration> time_limit;
  std::vector<PartNeed> parts;
  bool parts_share_nodes = false;
  Counts shared;      // of the cluster's counted resources
  NodeSet nodes;      // of any part
  NodeSet preferred;  // among those
  Pass pass;
};

// Some state of the cluster: as it is, as it will be, or as it would be if it were empty.
struct Availability {
  const NodeSet& nodes;
  // Null if the node is closed after all. The result need only last until the next call.
  std::function<const NodeResources*(NodeIndex)> available_on;
  const Counts& shared;
  bool prefer_emptiest = false;  // the nodes with most free today, instead of the tightest fit
};

// `nodes` equals the need's.
NeedSummary summary_of(const Need& need, std::shared_ptr<const NodeSet> nodes);

// That the part widens to, or 0.
std::uint32_t most_nodes_of(const Part& part);
// A route's need, whose one part widens, on exactly so many nodes.
Need widened(Need need, std::uint32_t nodes);

// On as few nodes as possible. Among equals it spares GPUs and large memory, and keeps free cpus together.
std::optional<Placement> place(const Need& need, const Availability& offer, const Inventory& inventory);

// Were `nodes` all empty and in service.
std::optional<Placement> place_on_empty(const Need& need, const NodeSet& nodes, const Inventory& inventory);

}  // namespace allot::scheduling
