#include "client/library/local_nodes.h"

#include <algorithm>
#include <set>
#include <thread>

#include "client/library/cluster.h"
#include "common/model/try.h"
#include "common/site/site.h"
#include "common/system/host.h"
#include "common/system/stopwatch.h"
#include "common/text/host_list.h"

namespace allot {

Result<LocalNodes> local_nodes_of(Client& client) {
  const Site site = TRY(read_site(client));
  std::vector<std::string> pretended;
  for (const SiteNode& node : site.nodes) {
    if (node.hardware) {
      pretended.push_back(node.name);
    }
  }
  return pretended.empty() ? LocalNodes{.names = {host_name()}}
                           : LocalNodes{.names = std::move(pretended), .pretended = true};
}

Result<std::vector<NodeView>> await_connections(Client& client, const std::vector<std::string>& names,
                                                const std::function<bool(const std::string&)>& is_coming) {
  const Stopwatch waited;
  while (true) {
    std::vector<NodeView> nodes = TRY(client.call(api::ListNodes{})).nodes;
    std::set<std::string> missing{names.begin(), names.end()};
    for (const NodeView& node : nodes) {
      if (responds(node.state)) {
        missing.erase(node.name);
      }
    }
    if (missing.empty()) {
      return nodes;
    }
    if (waited.elapsed() > daemon_timeout || !is_coming(*missing.begin())) {
      const std::vector<std::string> late{missing.begin(), missing.end()};
      return fail({.cause = fmt::format("{} did not connect to the master", compress_hosts(late)),
                   .remedy = "see " + client.directory().worker_log(late.front())});
    }
    std::this_thread::sleep_for(
        std::clamp<Duration>(waited.elapsed() / 4, std::chrono::milliseconds{1}, connection_check_interval));
  }
}

}  // namespace allot
