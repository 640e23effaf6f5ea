#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace allot::worker {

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

  bool operator==(const CpuSet&) const = default;
};

}  // namespace allot::worker
