#include "client/steps/line_merger.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

namespace allot {

std::string LineMerger::add(std::uint32_t rank, std::string bytes) {
  if (!style_.whole_lines) {
    return labelled(rank, std::move(bytes));
  }
  std::string& held = unfinished_[rank];
  const std::size_t whole = bytes.rfind('\n') + 1;
  if (whole == 0) {
    held += bytes;
    return bytes.empty() || held.size() > longest_line ? labelled(rank, std::exchange(held, {})) : "";
  }
  return labelled(rank, std::exchange(held, bytes.substr(whole)).append(bytes, 0, whole));
}

std::string LineMerger::finish() {
  std::string text;
  for (auto& [rank, held] : std::exchange(unfinished_, {})) {
    text += labelled(rank, std::move(held));
  }
  return std::exchange(in_mid_line_, std::nullopt) ? text + '\n' : text;
}

std::string LineMerger::labelled(std::uint32_t rank, std::string text) {
  if (!style_.label || text.empty()) {
    return text;
  }
  const std::string label = fmt::format("{:>{}}: ", rank, std::to_string(style_.tasks - 1).size());
  std::string result = in_mid_line_.value_or(rank) == rank ? "" : "\n";
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view line = rest.substr(0, std::min(rest.find('\n'), rest.size() - 1) + 1);
    result.append(in_mid_line_ == rank ? "" : label).append(line);
    in_mid_line_ = line.ends_with('\n') ? std::nullopt : std::optional{rank};
    rest.remove_prefix(line.size());
  }
  return result;
}

}  // namespace allot
