#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "common/local/cluster_directory.h"
#include "common/options/option.h"

// Finding and evicting the daemons of a cluster directory on this host.
namespace allot {

// Refuses a directory whose master is alive on another host.
Result<> check_master_is_local(const ClusterDirectory& directory);

// Who holds a pid file. A process that has been killed but is not gone yet is waited for.
std::optional<pid_t> live_daemon(const std::string& pid_file);

Words nodes_with_state(const ClusterDirectory& directory);
// Ends these nodes' workers and jobs. Also where the worker is dead, since its jobs outlive it.
Result<> evict(const ClusterDirectory& directory, const Words& nodes);

}  // namespace allot
