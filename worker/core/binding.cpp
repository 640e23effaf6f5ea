#include "worker/core/binding.h"

#include <algorithm>
#include <map>

namespace allot::worker {
namespace {

using Level = std::uint32_t Cpu::*;
using Tallies = std::map<std::uint32_t, std::size_t>;

Tallies tally(std::span<const Cpu> cpus, Level level) {
  Tallies counts;
  for (const auto& cpu : cpus) {
    ++counts[cpu.*level];
  }
  return counts;
}

// Keeps those that are preferred, if they are enough.
template <class Preference>
void prefer(std::vector<Cpu>& pool, std::size_t count, Preference preferred) {
  if (static_cast<std::size_t>(std::ranges::count_if(pool, preferred)) >= count) {
    std::erase_if(pool, [&](const Cpu& cpu) { return !preferred(cpu); });
  }
}

void narrow_to_tightest_domain(std::vector<Cpu>& pool, std::size_t count) {
  for (const Level level : {&Cpu::core, &Cpu::cache, &Cpu::numa_node, &Cpu::socket}) {
    auto large_enough = tally(pool, level);
    std::erase_if(large_enough, [&](const auto& domain) { return domain.second < count; });
    if (!large_enough.empty()) {
      const auto tightest = std::ranges::min_element(large_enough, {}, &Tallies::value_type::second)->first;
      std::erase_if(pool, [&](const Cpu& cpu) { return cpu.*level != tightest; });
      return;
    }
  }
}

}  // namespace

CpuSet choose_cpus(std::span<const Cpu> cpus, const CpuSet& taken, std::size_t count, const CpuSet& nearby) {
  std::vector<Cpu> pool;
  std::ranges::copy_if(cpus, std::back_inserter(pool), [&](const Cpu& cpu) { return !taken.contains(cpu.number); });
  prefer(pool, count, [&](const Cpu& cpu) { return nearby.contains(cpu.number); });
  auto threads = tally(cpus, &Cpu::core);
  auto free_threads = tally(pool, &Cpu::core);
  // A job smaller than a core fills one that is in use, so that whole ones stay whole.
  prefer(pool, count,
         [&](const Cpu& cpu) { return count < threads[cpu.core] || free_threads[cpu.core] == threads[cpu.core]; });
  narrow_to_tightest_domain(pool, count);

  auto free_in_node = tally(pool, &Cpu::numa_node);
  std::ranges::stable_sort(pool, std::greater{}, [&](const Cpu& cpu) {
    return std::tuple{nearby.contains(cpu.number), free_threads[cpu.core], free_in_node[cpu.numa_node]};
  });
  return set_of(std::span{pool}.first(std::min(count, pool.size())));
}

}  // namespace allot::worker
