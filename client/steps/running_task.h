#pragma once

#include <string>

#include "client/steps/foreground.h"

namespace allot {

// The one running task that an id stands for, or the name of one of this user's jobs in any letter case, since ssh does
// not keep that. Its view has a run.
Result<ListedTask> find_running_task(const std::string& id_or_name);

}  // namespace allot
