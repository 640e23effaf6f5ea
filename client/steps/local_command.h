#pragma once

#include <string>
#include <vector>

#include "client/library/client.h"

namespace allot {

// Runs a command on this host as if it were the script of the allocation leased to `client`. If the job ends
// first, the command gets SIGHUP.
Result<Outcome> run_local_command(Client& client, const Job& job, const Run& run,
                                  const std::vector<std::string>& arguments);

}  // namespace allot
