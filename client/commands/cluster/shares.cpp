#include <algorithm>
#include <span>

#include "client/commands/cluster/site_file.h"
#include "client/commands/entries.h"
#include "client/library/client.h"
#include "client/output/json_array.h"
#include "client/output/table.h"
#include "common/text/units.h"
#include "common/vocabulary/try.h"

namespace allot {
namespace {

Json share_json(const ShareView& share) {
  return Json::object({
      {"name", share.name},
      {"path", share.path},
      {"kind", share.is_user ? "user" : "project"},
      {"shares", share.shares},
      {"target", share.target},
      {"usage", share.usage},
      {"cpu_seconds", share.cpu_seconds},
      {"running", share.running},
      {"waiting", share.waiting},
      {"would_get", share.would_get},
      {"reaches_target_in_s", json_of(share.reaches_target_in)},
  });
}

// What leads each name, "│  └─ ". Whether a line goes on downwards is known from below, so it works upwards.
Words branches_of(std::span<const ShareView> shares) {
  Words branches(shares.size());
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
    return share.target > 0 ? "not in the forecast" : "-";
  }
  return *share.reaches_target_in == Duration{} ? "now" : "in " + format_duration_roughly(*share.reaches_target_in);
}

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
  const Words branches = branches_of(shares);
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

class SharesCommand : public Command {
  Usage usage() override {
    return {.description =
                "TARGET is the part of the cluster that the shares give while everyone waits, and USAGE the "
                "part of recent use. Whoever is furthest below their target goes first.",
            .options = {honoured("--what-if", "FILE",
                                 "Run today's usage and queue forward under this site file, and change nothing",
                                 store(what_if_)),
                        honoured("--json", "", "Print JSON", assign(json_, true))},
            .examples = {{"allot shares"}, {"allot shares --what-if new.toml", "Who would get what, and by when"}}};
  }

  Result<int> run(const CommandLine& /*line*/) override {
    api::ListShares query;
    if (what_if_) {
      query.what_if = TRY(read_site_file(*what_if_));
    }
    const api::ShareList list = TRY(Client{}.call(query));
    if (json_) {
      JsonArray array;
      std::ranges::for_each(list.shares, [&](const ShareView& share) { array.add(share_json(share)); });
      array.finish();
    } else {
      print_text(share_tree_text(list.shares));
    }
    return 0;
  }

  std::optional<std::string> what_if_;
  bool json_ = false;
};

}  // namespace

CommandEntry shares_command() { return command<SharesCommand>("shares", "Draw the share tree, with everyone's usage"); }

}  // namespace allot
