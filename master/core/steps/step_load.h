#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "common/model/step.h"

namespace allot {

// What a run's steps have on one of its nodes. Only exclusive steps hold anything.
struct StepLoad {
  std::uint64_t tasks = 0;
  Cpus cpus;
  std::set<std::uint32_t> cpu_places;
  std::map<std::uint32_t, Gpus> cards;
  Megabytes memory;
};

using StepLoads = std::map<std::string, StepLoad>;  // by node

inline void add_step(StepLoads& loads, const StepLayout& layout) {
  for (const StepShare& share : layout.nodes) {
    StepLoad& load = loads[share.node];
    load.tasks += share.tasks;
    if (layout.exclusive) {
      load.cpus += share.cpus;
      load.cpu_places.insert(share.cpu_places.begin(), share.cpu_places.end());
      load.memory += share.memory.value_or(Megabytes{});
      for (const GpuShare& card : share.cards.value_or(std::vector<GpuShare>{})) {
        load.cards[card.card] += card.amount;
      }
    }
  }
}

}  // namespace allot
