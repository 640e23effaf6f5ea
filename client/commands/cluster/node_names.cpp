#include "client/commands/cluster/node_names.h"

#include "client/options/command.h"
#include "common/text/host_list.h"

namespace allot {
namespace {

constexpr std::string_view slot_prefix = "slot1@";

}  // namespace

Result<std::vector<std::string>> parse_node_names(std::span<const std::string> lists) {
  Words names;
  for (const std::string_view list : lists) {
    const Result<Words> expanded = expand_hosts(list.substr(list.starts_with(slot_prefix) ? slot_prefix.size() : 0));
    if (!expanded) {
      return bad_usage(expanded.error().cause, expanded.error().remedy);
    }
    names.insert(names.end(), expanded->begin(), expanded->end());
  }
  return names;
}

std::string slot_name(const std::string& node) { return fmt::format("{}{}", slot_prefix, node); }

}  // namespace allot
