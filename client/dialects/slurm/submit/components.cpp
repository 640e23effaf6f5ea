#include "client/dialects/slurm/submit/components.h"

#include <algorithm>

#include "common/model/limits.h"
#include "common/model/try.h"
#include "common/text/lists.h"

namespace allot::slurm {
namespace {

Result<std::vector<CommandLine>> split_at_colons(const CommandLine& line, const Options& options, bool after_commands) {
  std::vector<CommandLine> lines{line};
  while (true) {
    Words& operands = lines.back().operands;
    const auto colon = std::ranges::find(operands, ":");
    if (colon == operands.end() || (colon != operands.begin() && !after_commands)) {
      return lines;
    }
    if (lines.size() == limits::parts) {
      return fail("a job has at most {} components", limits::parts);
    }
    const Words rest{colon + 1, operands.end()};
    operands.erase(colon, operands.end());
    lines.push_back(TRY(parse_command_line(options, {.stops_at_operand = true}, rest)));
  }
}

}  // namespace

Result<std::vector<CommandLine>> split_before_command(const CommandLine& line, const Options& options) {
  return split_at_colons(line, options, false);
}

Result<std::vector<CommandLine>> split_between_commands(const CommandLine& line, const Options& options) {
  std::vector<CommandLine> lines = TRY(split_at_colons(line, options, true));
  for (std::size_t at = lines.size() - 1; at > 0; --at) {
    if (lines[at - 1].operands.empty()) {
      lines[at - 1].operands = lines[at].operands;
    }
  }
  return lines;
}

Components components_of(const std::vector<Given>& directives, const std::vector<Given>& for_all,
                         const std::vector<CommandLine>& lines) {
  Components components(1);
  for (const Given& given : directives) {
    if (given.name.empty()) {
      components.emplace_back();
    } else {
      components.back().push_back(given);
    }
  }
  components.resize(std::max(components.size(), lines.size()));
  for (std::size_t at = 0; at < components.size(); ++at) {
    extend(components[at], for_all);
    if (at < lines.size()) {
      extend(components[at], lines[at].given);
    }
  }
  return components;
}

}  // namespace allot::slurm
