#pragma once

#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "common/model/step.h"

namespace allot::steps {

inline std::uint32_t task_count(std::span<const StepShare> shares) {
  return std::accumulate(shares.begin(), shares.end(), 0U,
                         [](std::uint32_t sum, const StepShare& share) { return sum + share.tasks; });
}

inline std::uint32_t task_count(const StepLayout& layout) { return task_count(layout.nodes); }

// Those of a node's tasks, ascending.
inline std::vector<std::uint32_t> ranks_on(const StepLayout& layout, std::size_t node) {
  std::vector<std::uint32_t> ranks = layout.nodes[node].ranks;
  if (ranks.empty()) {
    ranks.resize(layout.nodes[node].tasks);
    std::iota(ranks.begin(), ranks.end(), task_count(std::span{layout.nodes}.first(node)));
  }
  return ranks;
}

}  // namespace allot::steps
