#pragma once

#include <string>
#include <string_view>

#include "master/core/effects/host.h"
#include "master/daemon/daemon.h"
#include "master/replication/messages.h"

// Both sides of a standby's joining.
namespace allot {

// Tells its two messages from a worker's, none of which begins so.
inline constexpr std::string_view enrolment_prefix = "standby:";

// The master's own, with a new key, if this standby could take its place. It lacks `cluster_key` and `listen`.
Result<replication::Membership> membership_with(const replication::Enrol& standby, const HostFacts& master);

// Leaves the directory such that a daemon which starts there is the standby. Returns a token for a worker there.
Result<std::string> enrol_as_standby(const MasterOptions& options, const StandbyTerms& terms);

}  // namespace allot
