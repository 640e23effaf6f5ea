#pragma once

#include <cstdint>
#include <random>

namespace allot {

// Seeded choices for property tests.
class SeededRandom {
 public:
  explicit SeededRandom(std::uint32_t seed) : engine_(seed) {}

  std::uint32_t below(std::size_t bound) { return static_cast<std::uint32_t>(engine_() % bound); }
  auto one_of(const auto& choices) { return choices[below(choices.size())]; }

 private:
  std::mt19937 engine_;
};

}  // namespace allot
