#pragma once

#include "client/library/client.h"

namespace allot {

// In the Standard Workload Format, the last attempt of each finished task that was submitted within the query's
// period, and passes its users, queues and nodes.
Result<> print_swf(Client& client, const api::ReadUsage& query);

}  // namespace allot
