#pragma once

#include <string>
#include <vector>

#include "common/local/cluster_directory.h"
#include "common/model/views.h"
#include "common/protocol/diagnostics.h"
#include "common/protocol/overview.h"

namespace allot::doctor {

// All that the findings are drawn from.
struct Facts {
  std::string host;  // this one
  std::string release;
  std::string cluster;
  std::string master_host;
  diagnostics::Questions questions;
  diagnostics::Diagnosis diagnosis;
  std::vector<NodeView> nodes;
  std::optional<api::PairView> pair;
  bool has_overflow = false;  // so having no nodes is how an idle cluster looks
};

// Asks the master, and through it every node. Unlike other commands, it does not wait long for a master that hangs.
// Meanwhile `directory`, if it can be written, holds an empty file for the nodes to look for.
Result<Facts> gather_facts(const ClusterDirectory& cluster, const std::string& directory);

}  // namespace allot::doctor
