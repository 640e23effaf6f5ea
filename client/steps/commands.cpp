#include "client/steps/commands.h"

namespace allot {

std::vector<CommandEntry> step_commands() { return {}; }

}  // namespace allot
