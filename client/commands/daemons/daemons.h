#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "common/local/cluster_directory.h"
#include "common/options/option.h"

// Finding and evicting the daemons of a cluster directory on this host.
namespace allot {

// Who holds a daemon's lock. A process that has been killed but is not gone yet is waited for.
std::optional<pid_t> live_daemon(const DaemonFiles& files);
bool has_live_worker(const ClusterDirectory& directory, const std::string& node);
// Gives a live master the moment that it needs to make its pid file and socket again, if they were removed.
void await_master_files(const ClusterDirectory& directory);

// Makes the links of every dialect, which a wheel cannot hold. Jobs from other hosts need them.
void prepare_commands_for_jobs();

Words nodes_with_state(const ClusterDirectory& directory);
// Runs `allot-master --enrol`, which says itself what goes wrong, and returns the token that it prints.
Result<std::string> run_enrolment(const ClusterDirectory& directory, const std::string& token, const Words& options);

// Ends these nodes' workers and jobs. Also where the worker is dead, since its jobs outlive it.
Result<> evict(const ClusterDirectory& directory, const Words& nodes);

}  // namespace allot
