#pragma once

#include <string>
#include <vector>

#include "common/model/error.h"

namespace allot {

// Every NAME=value that a login on this host gives the user, starting from nothing.
Result<std::vector<std::string>> login_environment();

}  // namespace allot
