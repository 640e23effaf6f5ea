#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "client/commands/import/source.h"
#include "common/model/resources.h"

namespace allot::importing {

// What one NodeName line says.
struct NodeGroup {
  Record record;
  std::vector<std::string> names;
  std::vector<std::string> features;
  Counts resources;
  std::int64_t gpus = 0;
  std::int64_t shards = 0;
  std::string gpu_model;
};

struct Nodes {
  std::vector<NodeGroup> groups;
  std::map<std::string, std::size_t> group_of;  // by a node's name
};

Result<Nodes> read_nodes(Source& source);
// A [[nodes]] table for each group.
Result<std::string> nodes_text(Source& source, const Nodes& nodes, bool with_hardware);

}  // namespace allot::importing
