#include "master/scheduler/nodes/bulk.h"

#include <algorithm>

namespace allot::scheduling {

std::uint32_t Bulk::most_seats(const Vacancy& node) const {
  std::int64_t seats = tasks;
  const auto limit_by = [&](auto free, auto each) { seats = each ? std::min(seats, free.value / each.value) : seats; };
  limit_by(node.free.cpus, for_each_task.cpus);
  limit_by(node.free.memory, for_each_task.memory);
  limit_by(node.free.gpus, for_each_task.gpus);
  return static_cast<std::uint32_t>(seats);
}

bool Bulk::no_less_than(const Bulk& other) const {
  return tasks >= other.tasks && nodes >= other.nodes && on_each_node.covers(other.on_each_node) &&
         for_each_task.covers(other.for_each_task) && (whole_nodes || !other.whole_nodes);
}

void Misfits::add(const Bulk& bulk, const NodeSet& nodes, Time outlasting) {
  // Past so many, looking through them would cost more than it saves.
  constexpr std::size_t most_misfits = 64;
  std::erase_if(misfits_, [&](const Misfit& old) {
    return old.outlasting >= outlasting && old.bulk.no_less_than(bulk) && old.nodes.within(nodes);
  });
  if (misfits_.size() < most_misfits) {
    misfits_.push_back({bulk, outlasting, nodes});
  }
}

bool Misfits::rule_out(const Bulk& bulk, const NodeSet& nodes, Time end) const {
  return std::ranges::any_of(misfits_, [&](const Misfit& known) {
    return end > known.outlasting && bulk.no_less_than(known.bulk) && nodes.within(known.nodes);
  });
}

}  // namespace allot::scheduling
