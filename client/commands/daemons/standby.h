#pragma once

#include <string>

#include "client/commands/daemons/launcher.h"

// What `allot join` and `allot up` do on a host of a pair.
namespace allot {

// Returns a token for a worker here, once the master has reached this host.
Result<std::string> start_standby(const Launcher& launcher, const std::string& token, const Words& options);

// Whether the daemon that runs here is the master, or else the standby. Fails if it stays unsure.
Result<bool> await_role(const ClusterDirectory& directory);

// Whether this host is one of a pair and serves nothing, so that its daemon may be stopped unasked.
bool is_idle_half_of_pair(const ClusterDirectory& directory);

std::string peer_of(const ClusterDirectory& directory);

}  // namespace allot
