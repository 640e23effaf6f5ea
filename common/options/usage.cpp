#include "common/options/usage.h"

#include "common/model/try.h"

namespace allot {

Result<CommandLine> read_arguments(std::string_view title, const Usage& usage, std::span<const std::string> arguments) {
  CommandLine line = TRY(parse_command_line(usage.options, usage.syntax, arguments));
  if (line.wants_help) {
    return line;
  }
  if (usage.operands.empty() && !line.operands.empty()) {
    return bad_usage(fmt::format("unexpected argument '{}'", line.operands.front()),
                     fmt::format("see `{} --help`", title));
  }
  if (!usage.reads_directives) {
    Remarks remarks;
    TRY(apply_options(usage.options, line.given, remarks));
    line.warnings = std::move(remarks.warnings);
  }
  return line;
}

std::unexpected<Error> bad_usage(std::string cause, std::string remedy) {
  return fail({.cause = std::move(cause), .remedy = std::move(remedy), .fault = Fault::usage});
}

}  // namespace allot
