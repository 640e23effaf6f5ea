#pragma once

#include <string>
#include <vector>

#include "client/steps/foreground.h"

namespace allot {

// A running task that is not suspended, in which a helper would stand still without a word.
Result<ListedTask> find_task_to_reach(const std::string& id_or_name);

// Runs `allot ARGUMENTS` in a step on the first node of a running task, outside any container, and joins it to this
// process's streams. It warns before the task's time limit. `name` is for listings.
Result<Outcome> run_helper_step(const ListedTask& task, std::string name, std::vector<std::string> arguments);

}  // namespace allot
