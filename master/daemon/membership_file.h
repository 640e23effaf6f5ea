#pragma once

#include <optional>

#include "common/local/cluster_directory.h"
#include "master/replication/messages.h"

namespace allot {

// None: this host is not one of a pair. One that was, and has lost its state, must not begin a new cluster.
Result<std::optional<replication::Membership>> read_membership(const ClusterDirectory& directory);
Result<> save_membership(const ClusterDirectory& directory, const std::optional<replication::Membership>& membership);

}  // namespace allot
