#pragma once

#include <string>
#include <vector>

#include "client/library/file_orders.h"

namespace allot::stream {

// Puts what the jobs send in the spool, as it is now. Gives warnings.
Result<std::vector<std::string>> pack(const PackOrder& order);

}  // namespace allot::stream
