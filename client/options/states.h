#pragma once

#include <set>
#include <string_view>

#include "common/model/run.h"

namespace allot {

// "pending,held"
Result<std::set<State>> parse_states(std::string_view list);

}  // namespace allot
