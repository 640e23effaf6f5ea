#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "master/scheduler/nodes/fit.h"

namespace allot::scheduling {

// All that one run needs at once.
struct Need {
  std::vector<PartNeed> parts;
  bool parts_share_nodes = false;
  Cpus cpus;      // at least
  Counts shared;  // of the cluster's counted resources
  std::optional<Duration> time_limit;
  NodeSet nodes;      // of any part
  NodeSet preferred;  // among those
};

// Some state of the cluster: as it is, as it will be, or as it would be if it were empty.
struct Offer {
  const NodeSet& nodes;
  // Null if the node is closed after all. The room need only last until the next call.
  std::function<const Room*(NodeIndex)> room_on;
  const Counts& shared;
  bool prefer_emptiest = false;  // the nodes with most free today, instead of the tightest fit
};

// On as few nodes as possible. Among equals it spares GPUs and large memory, and keeps large holes.
std::optional<Placement> place(const Need& need, const Offer& offer, const Inventory& inventory);

// Were `nodes` all empty and in service.
std::optional<Placement> place_on_empty(const Need& need, const NodeSet& nodes, const Inventory& inventory);

}  // namespace allot::scheduling
