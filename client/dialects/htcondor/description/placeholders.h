#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/model/error.h"
#include "common/model/ids.h"

// A cluster has no id until it is accepted, and the procs of an array share one request. So these macros expand to
// control characters, which no submit file may contain, and are filled in later.
namespace allot::htcondor {

inline constexpr std::string_view cluster_placeholder = "\x01";
inline constexpr std::string_view process_placeholder = "\x02";
inline constexpr std::string_view node_placeholder = "\x03";

bool has_placeholders(std::string_view text);
// The text itself, for a place where nothing can be filled in later.
Result<std::string> without_placeholders(std::string text);
// For the node to fill in. $(Node) is 0, since a pattern is expanded on the first.
std::string placeholders_as_pattern(std::string_view text);
// "$(Cluster)" and so on again, for names and labels.
std::string placeholders_as_macros(std::string_view text);
// What a listing shows for such a name or label.
std::string fill_macros(std::string_view text, JobId cluster, std::uint64_t process);

std::string replaced(std::string_view text, std::string_view old_part, std::string_view new_part);

}  // namespace allot::htcondor
