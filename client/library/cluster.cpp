#include "client/library/cluster.h"

#include "common/model/try.h"

namespace allot {

Result<std::string> caller_name(Client& client) { return TRY(client.call(api::DescribeCluster{})).caller.name; }

Result<Site> read_site(Client& client) { return parse_site(TRY(client.call(api::ReadSite{})).text); }

std::vector<SiteQueue> queues_of(const Site& site) {
  return site.queues.empty() ? std::vector<SiteQueue>{{.name = std::string{implicit_queue}, .is_default = true}}
                             : site.queues;
}

Result<api::NodeList> list_compute_nodes(Client& client) {
  api::NodeList list = TRY(client.call(api::ListNodes{}));
  std::erase_if(list.nodes,
                [](const NodeView& node) { return !node.hardware.cpus && node.state != NodeState::expected; });
  return list;
}

}  // namespace allot
