#pragma once

#include <cstddef>
#include <cstdint>

#include "common/model/step.h"

namespace allot::steps {

inline std::uint32_t first_rank(const StepLayout& layout, std::size_t node) {
  std::uint32_t rank = 0;
  for (std::size_t earlier = 0; earlier < node; ++earlier) {
    rank += layout.nodes[earlier].tasks;
  }
  return rank;
}

inline std::uint32_t task_count(const StepLayout& layout) { return first_rank(layout, layout.nodes.size()); }

}  // namespace allot::steps
