#pragma once

#include <span>
#include <string>
#include <vector>

#include "common/model/error.h"

namespace allot {

// Each word is a host list. A name may be led by "slot1@", as in HTCondor. Errors are Fault::usage.
Result<std::vector<std::string>> parse_node_names(std::span<const std::string> lists);

}  // namespace allot
