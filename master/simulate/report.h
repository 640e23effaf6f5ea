#pragma once

#include <string>
#include <string_view>

#include "master/simulate/replay.h"

namespace allot {

// A whole HTML page, with no script and nothing to load.
std::string report_page(std::string_view title, const Trace& trace, const Schedule& schedule, const Figures& figures);

}  // namespace allot
