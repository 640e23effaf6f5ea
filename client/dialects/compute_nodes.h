#pragma once

#include "client/library/client.h"

namespace allot {

// The nodes, without those that only submit: no other scheduler lists a login node among its execution hosts.
inline Result<api::NodeList> list_compute_nodes(Client& client) {
  Result<api::NodeList> list = client.call(api::ListNodes{});
  if (list) {
    std::erase_if(list->nodes,
                  [](const NodeView& node) { return !node.hardware.cpus && node.state != NodeState::expected; });
  }
  return list;
}

// What a node's jobs hold.
inline Resources in_use(const NodeView& node) {
  Resources held;
  for (const Tenant& tenant : node.tenants) {
    held += tenant.resources;
  }
  return held;
}

}  // namespace allot
