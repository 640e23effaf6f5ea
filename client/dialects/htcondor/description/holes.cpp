#include "client/dialects/htcondor/description/holes.h"

#include "common/text/pattern.h"
#include "common/text/strings.h"

namespace allot::htcondor {

bool has_holes(std::string_view text) { return text.find_first_of("\x01\x02\x03") != std::string_view::npos; }

Result<std::string> without_holes(std::string text) {
  if (has_holes(text)) {
    return fail("{} needs a number that is not known until the job starts", in_quotes(holes_as_macros(text)));
  }
  return text;
}

std::string holes_as_pattern(std::string_view text) {
  return replaced(replaced(replaced(pattern_literal(text), cluster_hole, "{batch}"), process_hole, "{batch_index}"),
                  node_hole, "0");
}

std::string holes_as_macros(std::string_view text) {
  return replaced(replaced(replaced(text, cluster_hole, "$(Cluster)"), process_hole, "$(Process)"), node_hole,
                  "$(Node)");
}

std::string fill_macros(std::string_view text, JobId cluster, std::uint64_t process) {
  return replaced(replaced(text, "$(Cluster)", fmt::format("{}", cluster)), "$(Process)", std::to_string(process));
}

std::string replaced(std::string_view text, std::string_view old_part, std::string_view new_part) {
  std::string result;
  for (std::size_t at = text.find(old_part); at != std::string_view::npos; at = text.find(old_part)) {
    result.append(text.substr(0, at)).append(new_part);
    text.remove_prefix(at + old_part.size());
  }
  return result.append(text);
}

}  // namespace allot::htcondor
