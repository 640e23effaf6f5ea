#pragma once

#include <optional>
#include <string_view>

#include "common/model/error.h"
#include "common/model/time.h"

namespace allot {

// All that parse_time() reads, but looking back: "2h" is that long ago, and "16:00" the last one, or with `after` the
// first one after that. Also "2h ago", "now-2h", "yesterday 08:00", "2027-01", "2027" and bare Unix seconds.
Result<Time> parse_past_time(std::string_view text, Time now, std::optional<Time> after = std::nullopt);

}  // namespace allot
