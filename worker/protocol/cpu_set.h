#pragma once

#include <algorithm>
#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "common/text/lists.h"

namespace allot::worker {

// A hardware thread, and which of each thing around it it belongs to.
struct Cpu {
  std::uint32_t number = 0;  // the operating system's
  std::uint32_t core = 0;
  std::uint32_t cache = 0;  // the last level
  std::uint32_t numa_node = 0;
  std::uint32_t socket = 0;
};

// Cpus by the operating system's numbers.
struct CpuSet {
  std::vector<std::uint64_t> words;

  void add(std::uint32_t cpu) {
    if (cpu / 64 >= words.size()) {
      words.resize(cpu / 64 + 1);
    }
    words[cpu / 64] |= std::uint64_t{1} << (cpu % 64);
  }

  void add(const CpuSet& other) {
    words.resize(std::max(words.size(), other.words.size()));
    std::transform(other.words.begin(), other.words.end(), words.begin(), words.begin(), std::bit_or{});
  }

  [[nodiscard]] bool contains(std::uint32_t cpu) const {
    return cpu / 64 < words.size() && (words[cpu / 64] >> (cpu % 64) & 1U) != 0;
  }

  [[nodiscard]] bool empty() const { return words.empty(); }

  [[nodiscard]] std::vector<std::uint32_t> members() const {
    std::vector<std::uint32_t> cpus;
    for (std::uint32_t cpu = 0; cpu < words.size() * 64; ++cpu) {
      if (contains(cpu)) {
        cpus.push_back(cpu);
      }
    }
    return cpus;
  }

  // "0,1,5"
  [[nodiscard]] std::string text() const {
    return join(members(), ",", [](std::uint32_t cpu) { return std::to_string(cpu); });
  }

  bool operator==(const CpuSet&) const = default;
};

inline CpuSet set_of(std::span<const Cpu> cpus) {
  CpuSet set;
  for (const Cpu& cpu : cpus) {
    set.add(cpu.number);
  }
  return set;
}

inline std::vector<Cpu> first_thread_of_each_core(std::vector<Cpu> cpus) {
  std::set<std::uint32_t> cores;
  std::erase_if(cpus, [&](const Cpu& cpu) { return !cores.insert(cpu.core).second; });
  return cpus;
}

}  // namespace allot::worker
