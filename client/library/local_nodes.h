#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <vector>

#include "client/library/client.h"

// The nodes of a cluster that lives on one host.
namespace allot {

// How long a daemon may take to start, connect or go.
inline constexpr std::chrono::seconds daemon_timeout{120};
inline constexpr std::chrono::milliseconds connection_check_interval{20};

struct LocalNodes {
  std::vector<std::string> names;
  bool pretended = false;
};

// Those that the cluster's site file gives a `hardware`, or else this host.
Result<LocalNodes> local_nodes_of(Client& client);

// Returns all the nodes once those named are connected. It gives up on one that `is_coming` no longer expects.
Result<std::vector<NodeView>> await_connections(Client& client, const std::vector<std::string>& names,
                                                const std::function<bool(const std::string&)>& is_coming);

}  // namespace allot
