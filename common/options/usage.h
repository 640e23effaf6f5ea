#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/options/parser.h"

namespace allot {

struct Example {
  std::string_view command;
  std::string_view meaning;
};

struct Usage {
  std::string_view operands;     // "SCRIPT [ARG...]"; if empty, any operand is an error
  std::string_view description;  // more than the summary says, wrapped by --help
  Syntax syntax;
  // The command applies its options itself, after those of a script, so they are left unapplied.
  bool reads_directives = false;
  Options options;
  std::vector<Example> examples;
};

// Parses a program's arguments and, unless they ask for help, applies the options. `title` is "allot submit". Errors
// are Fault::usage, but for an option that the table refuses.
Result<CommandLine> read_arguments(std::string_view title, const Usage& usage, std::span<const std::string> arguments);

// Fault::usage.
std::unexpected<Error> bad_usage(std::string cause, std::string remedy = {});

}  // namespace allot
