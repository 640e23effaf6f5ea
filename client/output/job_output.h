#pragma once

#include <vector>

#include "client/library/client.h"

namespace allot {

// Prints the file that each task writes, under its id if there are several. With `follow` it waits for each to start,
// and prints until it ends. Gives 1 if some file could not be printed.
Result<int> print_job_output(Client& client, const std::vector<JobRef>& named, Stream stream, bool follow);

}  // namespace allot
