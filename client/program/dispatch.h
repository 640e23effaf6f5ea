#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "client/options/command.h"

namespace allot {

struct CommandGroup {
  std::string_view title;
  std::vector<CommandEntry> commands;
};

// The commands of `allot` itself, as `allot help all` lists them.
std::vector<CommandGroup> native_commands();

// Those that are about this program, and need no cluster.
std::vector<CommandEntry> program_commands();
// `allot complete WORD...`, which the scripts in packaging/completions call with what has been typed after "allot".
// It prints what the last word may become, as lines of "WORD<tab>MEANING", or exits with 1 if that is a file's name.
CommandEntry complete_command();

// What `allot --help` prints: the daily commands, on one screen.
std::string overview_text();

// Runs `allot ARGUMENTS`, or the dialect's command that `program` names. `executed` is the path that exec was given.
int dispatch(std::string_view program, const std::string& executed, std::span<const std::string> arguments);

}  // namespace allot
