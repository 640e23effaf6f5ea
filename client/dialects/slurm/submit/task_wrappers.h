#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/options/option.h"

// All tasks of a step get one command. Where they need more, a shell stands in front of it.
namespace allot::slurm {

// For --multi-prog: `file` has lines of "RANKS PROGRAM [ARG...]", and each program also gets `more_arguments`.
Result<Words> command_by_rank(std::string_view file, const Words& more_arguments);

struct RanksCommand {
  std::uint32_t tasks = 0;  // the next so many ranks
  Words command;
  Labels variables;
};

// For a heterogeneous step.
Words command_by_rank(const std::vector<RanksCommand>& commands);

// For --task-prolog and --task-epilog, either of which may be empty. The prolog may print lines of "export NAME=value",
// "unset NAME" and "print TEXT".
Words between_task_hooks(const Words& command, const std::string& prolog, const std::string& epilog);

}  // namespace allot::slurm
