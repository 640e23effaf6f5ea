#pragma once

#include <vector>

#include "client/library/client.h"

namespace allot {

// wait_for_jobs(), with a progress bar on a terminal, and a line on stderr about what did not complete.
Result<int> watch_jobs(Client& client, const std::vector<JobRef>& jobs);

}  // namespace allot
