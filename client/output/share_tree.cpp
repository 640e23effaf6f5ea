#include "client/output/share_tree.h"

#include <vector>

#include "client/output/table.h"
#include "common/text/units.h"

namespace allot {
namespace {

// What leads each name, "│  └─ ". Whether a line goes on downwards is known from below, so it works upwards.
std::vector<std::string> branches_of(std::span<const ShareView> shares) {
  std::vector<std::string> branches(shares.size());
  std::vector<bool> goes_on;
  const std::size_t top = shares.empty() ? 0 : shares.front().depth;
  for (std::size_t at = shares.size(); at-- > 0;) {
    const std::size_t depth = shares[at].depth - top;
    goes_on.resize(depth + 1);
    for (std::size_t level = 1; level < depth; ++level) {
      branches[at] += goes_on[level] ? "│  " : "   ";
    }
    if (depth > 0) {
      branches[at] += goes_on[depth] ? "├─ " : "└─ ";
    }
    goes_on[depth] = true;
  }
  return branches;
}

std::string percent_text(double fraction) { return fmt::format("{:.1f}%", 100 * fraction); }

std::string arrival_text(const ShareView& share) {
  if (!share.would_get) {
    return "";
  }
  if (!share.reaches_target_in) {
    if (share.running + share.waiting == 0) {
      return "has no jobs";
    }
    return share.target > 0 ? "not in the forecast" : "-";
  }
  return *share.reaches_target_in == Duration{} ? "now" : "in " + format_duration_roughly(*share.reaches_target_in);
}

}  // namespace

std::string share_tree_text(std::span<const ShareView> shares) {
  Table table{{
      {.title = "NAME"},
      {.title = "SHARES", .align = Align::right},
      {.title = "TARGET", .align = Align::right},
      {.title = "USAGE", .align = Align::right},
      {.title = "RUNNING", .align = Align::right},
      {.title = "WAITING", .align = Align::right},
      {.title = "WOULD GET", .align = Align::right, .optional = true},
      {.title = "REACHES TARGET", .optional = true},
  }};
  const std::vector<std::string> branches = branches_of(shares);
  for (std::size_t at = 0; at < shares.size(); ++at) {
    const ShareView& share = shares[at];
    table.add({{branches[at] + share.name, share.is_user ? Colour::plain : Colour::bold},
               fmt::format("{:.10g}", share.shares),
               percent_text(share.target),
               percent_text(share.usage),
               std::to_string(share.running),
               std::to_string(share.waiting),
               share.would_get ? percent_text(*share.would_get) : "",
               arrival_text(share)});
  }
  return table.text();
}

}  // namespace allot
