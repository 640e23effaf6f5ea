#include "client/options/command.h"

#include <algorithm>

#include "client/options/help.h"
#include "client/output/console.h"
#include "common/model/try.h"

namespace allot {
namespace {

Result<int> parse_and_run(Command& command, const CommandEntry& entry, std::string_view title,
                          std::span<const std::string> arguments) {
  const Usage usage = command.usage();
  const CommandLine line = TRY(parse_command_line(usage.options, usage.syntax, arguments));
  if (line.wants_help) {
    print_text(help_text(title, entry.summary, usage));
    return 0;
  }
  if (usage.operands.empty() && !line.operands.empty()) {
    return bad_usage(fmt::format("unexpected argument '{}'", line.operands.front()),
                     fmt::format("see `{} --help`", title));
  }
  if (!usage.reads_directives) {
    Remarks remarks;
    TRY(apply_options(usage.options, line.given, remarks));
    std::ranges::for_each(remarks.warnings, warn);
  }
  return command.run(line);
}

}  // namespace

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

std::unexpected<Error> bad_usage(std::string cause, std::string remedy) {
  return fail({.cause = std::move(cause), .remedy = std::move(remedy), .fault = Fault::usage});
}

}  // namespace allot
