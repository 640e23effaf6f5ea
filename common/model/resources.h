#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <string>

namespace allot {

// Adds to and compares with its own kind only.
template <class Tag>
struct Quantity {
  std::int64_t value = 0;

  auto operator<=>(const Quantity&) const = default;
  constexpr explicit operator bool() const { return value != 0; }
  constexpr Quantity& operator+=(Quantity other) { return *this = *this + other; }
  constexpr Quantity& operator-=(Quantity other) { return *this = *this - other; }
  friend constexpr Quantity operator+(Quantity a, Quantity b) { return {a.value + b.value}; }
  friend constexpr Quantity operator-(Quantity a, Quantity b) { return {a.value - b.value}; }
  friend constexpr Quantity operator*(Quantity a, std::int64_t times) { return {a.value * times}; }
};

// Zero if the whole is.
template <class Tag>
constexpr double fraction_of(Quantity<Tag> part, Quantity<Tag> whole) {
  return whole ? static_cast<double>(part.value) / static_cast<double>(whole.value) : 0;
}

// A cpu is a hardware thread.
using Cpus = Quantity<struct CpusTag>;
using Megabytes = Quantity<struct MegabytesTag>;
// Thousandths of a card, so that jobs can share one.
using Gpus = Quantity<struct GpusTag>;

inline constexpr Gpus one_gpu{1000};
constexpr double in_cards(Gpus gpus) { return static_cast<double>(gpus.value) / static_cast<double>(one_gpu.value); }

struct Resources {
  Cpus cpus;
  Megabytes memory;
  Gpus gpus;
  Megabytes scratch;

  auto operator<=>(const Resources&) const = default;

  [[nodiscard]] constexpr bool covers(const Resources& need) const {
    return cpus >= need.cpus && memory >= need.memory && gpus >= need.gpus && scratch >= need.scratch;
  }
  constexpr Resources& operator+=(const Resources& other) { return *this = *this + other; }
  constexpr Resources& operator-=(const Resources& other) { return *this = *this - other; }
  friend constexpr Resources operator+(const Resources& a, const Resources& b) {
    return {a.cpus + b.cpus, a.memory + b.memory, a.gpus + b.gpus, a.scratch + b.scratch};
  }
  friend constexpr Resources operator-(const Resources& a, const Resources& b) {
    return {a.cpus - b.cpus, a.memory - b.memory, a.gpus - b.gpus, a.scratch - b.scratch};
  }
};

// Resources that a site names and counts, such as licences.
using Counts = std::map<std::string, std::int64_t>;

// Names and values in any bytes.
using Labels = std::map<std::string, std::string>;

}  // namespace allot
