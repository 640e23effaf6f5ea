#pragma once

#include "common/options/parser.h"

namespace allot {

// Replaces this process with allot-master, for a command whose code is there. It returns only if that fails.
Result<int> hand_over_to_master(Words arguments);

}  // namespace allot
