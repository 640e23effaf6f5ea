#include "client/dialects/htcondor/description/placeholders.h"

#include "common/text/pattern.h"
#include "common/text/strings.h"

namespace allot::htcondor {

bool has_placeholders(std::string_view text) { return text.find_first_of("\x01\x02\x03") != std::string_view::npos; }

Result<std::string> without_placeholders(std::string text) {
  if (has_placeholders(text)) {
    return fail("{} needs a number that is not known until the job starts", in_quotes(placeholders_as_macros(text)));
  }
  return text;
}

std::string placeholders_as_pattern(std::string_view text) {
  return replaced(
      replaced(replaced(pattern_literal(text), cluster_placeholder, "{batch}"), process_placeholder, "{batch_index}"),
      node_placeholder, "0");
}

std::string placeholders_as_macros(std::string_view text) {
  return replaced(replaced(replaced(text, cluster_placeholder, "$(Cluster)"), process_placeholder, "$(Process)"),
                  node_placeholder, "$(Node)");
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
