#pragma once

#include <string>
#include <vector>

#include "client/library/client.h"
#include "common/site/site.h"

namespace allot {

// The user whom the master takes this process for.
Result<std::string> caller_name(Client& client);
Result<Site> read_site(Client& client);
// Those that it lists, or else the implicit one.
std::vector<SiteQueue> queues_of(const Site& site);

// The nodes, without those that only submit: no other scheduler lists a login node among its execution hosts.
Result<api::NodeList> list_compute_nodes(Client& client);
inline bool is_connected(const NodeView& node) {
  return node.state != NodeState::down && node.state != NodeState::expected;
}
// What a node's jobs hold.
Resources in_use(const NodeView& node);

}  // namespace allot
