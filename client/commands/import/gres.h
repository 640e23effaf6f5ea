#pragma once

#include "client/commands/import/nodes.h"

// Generic resources. As in Slurm, a node has those of its Gres=, and gres.conf only describes them.
namespace allot::importing {

Result<> read_gres(Source& source, NodeGroup& group);
Result<> read_gres_conf(Source& source, Nodes& nodes);

// The table that says how large a shard is, if the nodes have any.
std::string shards_text(Source& source, const Nodes& nodes);

}  // namespace allot::importing
