#pragma once

#include "client/library/client.h"

namespace allot {

// All the pages as one, with each key once and in order.
Result<api::UsagePage> read_usage(Client& client, api::ReadUsage query);

// Gives the next events, and moves the query past them. None means that the end of the log has been reached.
Result<std::vector<api::EventView>> next_events(Client& client, api::ReadEvents& query);

}  // namespace allot
