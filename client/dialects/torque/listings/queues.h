#pragma once

#include <string>

#include "client/library/client.h"
#include "common/options/option.h"

namespace allot::torque {

enum class QueueFormat { status, full, limits };

// False on a site that lists no queues, where every name stands for its only one. Elsewhere an unknown name is an
// error.
Result<bool> site_has_queue(Client& client, const std::string& name);

// qstat -Q, -Q -f and -q, for the named queues or for all.
Result<> print_queues(Client& client, const Words& names, QueueFormat format);
// qstat -B
Result<> print_server(Client& client, bool in_full);

}  // namespace allot::torque
