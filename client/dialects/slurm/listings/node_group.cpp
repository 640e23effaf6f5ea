#include "client/dialects/slurm/listings/node_group.h"

#include <algorithm>

#include "common/model/sums.h"
#include "common/text/host_list.h"
#include "common/text/lists.h"

namespace allot::slurm {

std::vector<std::string> NodeGroup::sorted_names() const {
  std::vector<std::string> all = transformed(nodes, &NodeView::name);
  std::ranges::sort(all, host_order);
  return all;
}

std::string NodeGroup::names() const { return compress_hosts(sorted_names()); }

StateCounts NodeGroup::counts_by_state(bool of_cpus) const {
  StateCounts counts;
  for (const NodeView* node : nodes) {
    const std::int64_t size = of_cpus ? node->hardware.cpus.value : 1;
    const std::int64_t used = std::min(held_on(*node).cpus.value, size);
    counts.allocated += used;
    counts.idle += takes_jobs(node->state) || node->state == NodeState::asleep ? size - used : 0;
    counts.total += size;
  }
  return counts;
}

std::string NodeGroup::partition(std::string_view default_mark) const {
  return queue == nullptr ? "" : fmt::format("{}{}", queue->name, queue->is_default ? default_mark : "");
}

std::string NodeGroup::limit(std::optional<Duration> SiteQueue::* which, std::string_view absent) const {
  return queue != nullptr && queue->*which ? short_span(*(queue->*which)) : std::string{absent};
}

}  // namespace allot::slurm
