#include "common/model/demand.h"

#include <algorithm>

namespace allot {

namespace {

std::uint32_t fewest_nodes_of(const Part& part) {
  const std::uint32_t each = std::max(1U, part.tasks_per_node.value_or(part.tasks));
  const auto filled = static_cast<std::uint32_t>((std::uint64_t{part.tasks} + each - 1) / each);
  return std::max({1U, filled, part.min_nodes.value_or(1), static_cast<std::uint32_t>(part.required_nodes.size())});
}

bool fixes_its_nodes(const Part& part) {
  if (part.min_nodes && part.max_nodes > part.min_nodes) {
    return false;
  }
  return part.tasks_per_node || part.max_nodes == fewest_nodes_of(part) || part.min_nodes == part.tasks;
}

// How many times an amount counts in a part. An amount per GPU is not a whole multiple, so it is left to the caller.
std::int64_t multiple_of(Per per, const Part& part) {
  switch (per) {
    case Per::node:
      return fewest_nodes_of(part);
    case Per::task:
      return part.tasks;
    case Per::cpu:
      return part.tasks * part.cpus_per_task.value;
    case Per::gpu:
    case Per::part:
      break;
  }
  return 1;
}

Megabytes total_memory_of(const Part& part, Gpus gpus) {
  if (part.memory_per == Per::gpu) {
    return {((*part.memory * gpus.value).value + one_gpu.value - 1) / one_gpu.value};
  }
  return *part.memory * multiple_of(part.memory_per, part);
}

}  // namespace

Totals totals_of(const Demand& demand) {
  const bool overlapping = demand.parts_share_nodes && demand.parts.size() > 1;
  Totals totals{.fewest_nodes = 0};
  for (const Part& part : demand.parts) {
    const std::uint32_t nodes = fewest_nodes_of(part);
    const Gpus gpus = part.gpus * multiple_of(part.gpus_per, part);
    totals.fewest_nodes = overlapping ? std::max(totals.fewest_nodes, nodes) : totals.fewest_nodes + nodes;
    totals.tasks += part.tasks;
    totals.cpus += part.cpus_per_task * part.tasks;
    totals.gpus += gpus;
    if (part.memory) {
      totals.memory = totals.memory.value_or(Megabytes{}) + total_memory_of(part, gpus);
    }
  }
  if (!overlapping && std::ranges::all_of(demand.parts, fixes_its_nodes)) {
    totals.nodes = totals.fewest_nodes;
  }
  return totals;
}

Totals totals_of(const Demand& demand, std::optional<Megabytes> default_memory_per_cpu) {
  Totals totals = totals_of(demand);
  for (const Part& part : demand.parts) {
    if (default_memory_per_cpu && !part.memory && !part.all_memory) {
      totals.memory =
          totals.memory.value_or(Megabytes{}) + (*default_memory_per_cpu * (part.cpus_per_task.value * part.tasks));
    }
  }
  return totals;
}

Demand changed_alike(Demand other, const Demand& before, const Demand& after) {
  // Members that are named together only make sense together.
  const auto carry = [](auto& target, const auto& from, const auto& to, auto... members) {
    if (((from.*members != to.*members) || ...)) {
      ((target.*members = to.*members), ...);
    }
  };
  const auto carry_each = [&](auto& target, const auto& from, const auto& to, auto... members) {
    (carry(target, from, to, members), ...);
  };
  carry_each(other, before, after, &Demand::parts_share_nodes, &Demand::time_limit, &Demand::queues, &Demand::counted,
             &Demand::modules, &Demand::tier, &Demand::booking);
  if (before.parts.size() != after.parts.size() || before.parts.size() != other.parts.size()) {
    carry(other, before, after, &Demand::parts);
    return other;
  }
  for (std::size_t at = 0; at < other.parts.size(); ++at) {
    Part& part = other.parts[at];
    const Part& from = before.parts[at];
    const Part& to = after.parts[at];
    carry(part, from, to, &Part::tasks, &Part::min_nodes, &Part::max_nodes, &Part::tasks_per_node, &Part::widening);
    carry(part, from, to, &Part::memory, &Part::memory_per, &Part::all_memory, &Part::may_exceed_memory);
    carry(part, from, to, &Part::gpus, &Part::gpus_per);
    carry_each(part, from, to, &Part::cpus_per_task, &Part::gpu_model, &Part::scratch, &Part::whole_nodes,
               &Part::selector, &Part::required_nodes, &Part::excluded_nodes, &Part::one_feature_of, &Part::whole_cores,
               &Part::queue);
  }
  return other;
}

}  // namespace allot
