#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/options/option.h"

namespace allot {

enum class Style {
  getopt,             // --name=v, --name v, any unique prefix, -n4, -abc; and names such as -cwd, spelt in full
  words,              // -cwd, -pe smp 4, -n4
  abbreviated_words,  // the same in any case, with one dash or two, by any unique prefix, and with a :suffix
  operands_only,      // for a command that hands its words on
};

struct Syntax {
  Style style = Style::getopt;
  bool stops_at_operand = false;  // what follows the first operand is a script's or command's own
};

struct CommandLine {
  std::vector<Given> given;
  Words operands;
  bool after_dashes = false;  // "--" came before the first operand
  bool wants_help = false;    // --help, -help or -h, where the table has no other use for it
  Words warnings;             // from read_arguments(), for options that have no effect

  // The last use under any of `names`, "-C --prefix", or null: for an option that is needed before the rest.
  [[nodiscard]] const Given* find(std::string_view names) const;
};

// Only splits: no handler runs. Errors are Fault::usage, and led by `origin`.
Result<CommandLine> parse_command_line(const Options& options, Syntax syntax, std::span<const std::string> arguments,
                                       std::string_view origin = {});

}  // namespace allot
