#include "client/options/node_names.h"

#include "client/library/objects.h"
#include "client/options/command.h"
#include "common/text/host_list.h"

namespace allot {

Result<std::vector<std::string>> parse_node_names(std::span<const std::string> lists) {
  const std::string slot_prefix = slot_name("");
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

}  // namespace allot
