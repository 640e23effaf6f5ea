#pragma once

#include <string>

#include "client/library/client.h"
#include "common/options/option.h"

namespace allot::torque {

enum class QueueFormat { status, full, limits };

// The queue in "QUEUE", "QUEUE@SERVER" or "@SERVER", as a filter. It is empty for any name on a site that lists no
// queues, since there every name stands for its only one. Elsewhere an unknown name is an error.
Result<Words> queue_filter(Client& client, const std::string& destination);

// qstat -Q, -Q -f and -q, for the named queues or for all.
Result<> print_queues(Client& client, const Words& names, QueueFormat format);
// qstat -B
Result<> print_server(Client& client, bool in_full);

}  // namespace allot::torque
