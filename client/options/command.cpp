#include "client/options/command.h"

#include <algorithm>

#include "client/output/console.h"
#include "common/model/try.h"
#include "common/options/help.h"
#include "common/text/lists.h"

namespace allot {
namespace {

std::string in_colour(std::string_view text, Emphasis emphasis) {
  return painted(text, emphasis == Emphasis::heading ? Colour::bold : Colour::faint);
}

Result<int> parse_and_run(Command& command, const CommandEntry& entry, std::string_view title,
                          std::span<const std::string> arguments) {
  const Usage usage = command.usage();
  const CommandLine line = TRY(read_arguments(title, usage, arguments));
  if (line.wants_help) {
    print_help(title, entry.summary, usage);
    return 0;
  }
  std::ranges::for_each(line.warnings, warn);
  return command.run(line);
}

}  // namespace

std::vector<CommandEntry> concatenated(std::initializer_list<std::vector<CommandEntry>> lists) {
  std::vector<CommandEntry> all;
  for (const std::vector<CommandEntry>& list : lists) {
    extend(all, list);
  }
  return all;
}

void print_help(std::string_view title, std::string_view summary, const Usage& usage) {
  print_text(help_text(title, summary, usage, in_colour));
}

int Command::report(const Error& error) {
  complain(error.line());
  return error.fault == Fault::usage ? 2 : 1;
}

int run_command(const CommandEntry& entry, std::string_view title, std::span<const std::string> arguments) {
  const std::unique_ptr<Command> command = entry.make();
  const Result<int> result = parse_and_run(*command, entry, title, arguments);
  const int status = result ? *result : command->report(result.error());
  flush_output();
  return status;
}

}  // namespace allot
