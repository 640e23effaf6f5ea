#include "client/dialects/slurm/submit/file_names.h"

#include <array>

#include "client/dialects/slurm/values.h"
#include "common/text/pattern.h"
#include "common/text/strings.h"

namespace allot::slurm {

Result<bool> parse_appends(std::string_view mode) {
  if (!abbreviates(mode, "append") && !abbreviates(mode, "truncate")) {
    return fail("{} is neither append nor truncate", in_quotes(mode));
  }
  return abbreviates(mode, "append");
}

Result<std::string> file_pattern(std::string_view name, Writer writer, bool in_array) {
  if (name.empty()) {
    return fail("the name of an input or output file is empty");
  }
  if (equal_ignoring_case(name, "none")) {
    return "/dev/null";
  }
  // A backslash anywhere turns the codes off.
  if (name.contains('\\')) {
    return pattern_literal(join(words(name, "\\"), ""));
  }
  const bool step = writer == Writer::step;
  const auto codes = std::to_array<PercentCode>({{'j', "{task}"},
                                                 {'J', step ? "{task}.{step}" : "{task}"},
                                                 {'A', "{job}"},
                                                 {'a', in_array ? "{index}" : "4294967294"},
                                                 {'x', "{name}"},
                                                 {'u', "{user}"},
                                                 {'N', "{node}"},
                                                 {'n', step ? "{step_node_rank}" : "{node_rank}"},
                                                 {'t', step ? "{rank}" : "{node_rank}"},
                                                 {'s', step ? "{step}" : "batch"}});
  return pattern_from_percents(name, codes);
}

}  // namespace allot::slurm
