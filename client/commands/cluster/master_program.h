#pragma once

#include "common/options/parser.h"

namespace allot {

// Replaces this process with allot-master, for a command whose code is there. It returns only if that fails.
Result<int> exec_master(Words arguments);

}  // namespace allot
