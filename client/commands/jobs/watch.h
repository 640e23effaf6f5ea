#pragma once

#include <vector>

#include "client/library/client.h"

namespace allot {

// Has the client wait for an absent master for as long as it takes, and say so on stderr.
void outlast_master(Client& client);

// wait_for_jobs(), with a progress bar on a terminal, and a line on stderr about what did not complete.
Result<int> watch_jobs(Client& client, const std::vector<JobRef>& jobs);

}  // namespace allot
