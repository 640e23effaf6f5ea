#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "common/options/usage.h"

namespace allot {

// A command's members are its settings: usage() binds the options to them, and run() finds them filled in.
class Command {
 public:
  virtual ~Command() = default;

  virtual Usage usage() = 0;
  // Gives the exit status.
  virtual Result<int> run(const CommandLine& line) = 0;
  // Prints the error and gives the exit status: 2 for Fault::usage, and otherwise 1.
  virtual int report(const Error& error);
};

struct CommandEntry {
  std::string_view name;     // "sbatch", "config apply"
  std::string_view summary;  // empty: it is left out of help and docs
  std::function<std::unique_ptr<Command>()> make;
};

// The arguments are for Kind's constructor.
template <class Kind>
CommandEntry command(std::string_view name, std::string_view summary, auto... arguments) {
  return {name, summary, [... kept = std::move(arguments)] { return std::make_unique<Kind>(kept...); }};
}

std::vector<CommandEntry> concatenated(std::initializer_list<std::vector<CommandEntry>> lists);

void print_help(std::string_view title, std::string_view summary, const Usage& usage);

// Parses, answers --help, applies the options, prints their warnings, runs and reports. `title` is "allot submit".
int run_command(const CommandEntry& entry, std::string_view title, std::span<const std::string> arguments);

}  // namespace allot
