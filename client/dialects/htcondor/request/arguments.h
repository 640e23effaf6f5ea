#pragma once

#include <string_view>

#include "common/options/option.h"

// Both have an old syntax, and a new one that is known by the double quotes around it.
namespace allot::htcondor {

Result<Words> parse_arguments(std::string_view text);
Result<Labels> parse_environment(std::string_view text);

}  // namespace allot::htcondor
