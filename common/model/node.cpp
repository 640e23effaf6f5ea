#include "common/model/node.h"

#include <algorithm>
#include <array>
#include <utility>

#include "common/text/host_list.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot {

std::string_view name_of(NodeState state) {
  constexpr std::array names{"idle", "mixed", "full", "draining", "drained", "maintenance", "down", "expected"};
  return names.at(std::to_underlying(state));
}

bool Window::covers(std::string_view node) const {
  return nodes.empty() || std::ranges::find(nodes, node) != nodes.end();
}

std::string Window::notice() const {
  return fmt::format("Maintenance of {} from {} until {}{}{}", nodes.empty() ? "all nodes" : compress_hosts(nodes),
                     format_time(start, "%Y-%m-%d %H:%M"), format_time(end, "%Y-%m-%d %H:%M %Z"),
                     reason.empty() ? "" : ": ", printable(reason));
}

}  // namespace allot
