#pragma once

#include <vector>

#include "client/dialects/slurm/output/nodes.h"
#include "common/text/json.h"

// The items of a JsonListing, as sinfo and scontrol have them. `nodes` are all of the cluster's.
namespace allot::slurm {

// ["MIXED", "DRAIN"]
Json node_state_json(const NodeView& node);

// For "nodes", "partitions" and "reservations".
Json node_json(const NodeView& node);
Json partition_json(const Site& site, const SiteQueue& queue, const std::vector<NodeView>& nodes);
Json reservation_json(const Window& window, const std::vector<NodeView>& nodes);

}  // namespace allot::slurm
