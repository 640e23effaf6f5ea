#pragma once

#include <cstdint>
#include <string_view>

#include "common/options/option.h"

// All tasks of a step get one command. Where they must differ, a shell in front of it goes by the task's rank.
namespace allot::slurm {

// For --multi-prog: `file` has lines of "RANKS PROGRAM [ARG...]", and each program also gets `more_arguments`.
Result<Words> command_by_rank(std::string_view file, const Words& more_arguments);

// Leaves each task its own `count` of the GPUs that the job has on the node.
Words with_own_gpus(const Words& command, std::int64_t count);

}  // namespace allot::slurm
