#pragma once

#include <string>

#include "common/model/error.h"

namespace allot {

// Prints a script for sh that puts this build on its host, unless that has allot, and joins with the token.
Result<> print_installer(const std::string& token);

}  // namespace allot
