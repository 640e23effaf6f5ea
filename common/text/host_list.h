#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/model/error.h"

namespace allot {

// "g[01-04,07],login" in order, keeping zero padding.
Result<std::vector<std::string>> expand_hosts(std::string_view list);
// The inverse. It keeps the order, because the first name is a job's first node.
std::string compress_hosts(std::span<const std::string> names);

// Letters, digits, '.', '_' and '-', not led by '.' or '-', and at most 64: safe in a path and in a host list.
Result<> check_node_name(std::string_view name);
// "n2" comes before "n10".
bool host_order(std::string_view a, std::string_view b);

}  // namespace allot
