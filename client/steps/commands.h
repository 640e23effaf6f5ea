#pragma once

#include <vector>

#include "client/options/command.h"

namespace allot {

// The native commands that start or join steps.
std::vector<CommandEntry> step_commands();

}  // namespace allot
