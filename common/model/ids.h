#pragma once

#include <compare>
#include <cstdint>
#include <type_traits>
#include <utility>

#include <fmt/core.h>

namespace allot {

// Jobs and tasks share one series. An array of n tasks takes n consecutive numbers, and the first is also the
// array's own. A plain job is its only task.
enum class JobId : std::uint64_t {};
// Counts from 1; each requeue begins the next.
enum class Attempt : std::uint32_t {};
enum class StepId : std::uint32_t {};
enum class Uid : std::uint32_t {};
enum class Gid : std::uint32_t {};

inline constexpr Uid root_uid{0};
inline constexpr Attempt first_attempt{1};

constexpr JobId operator+(JobId id, std::uint64_t offset) { return JobId{std::to_underlying(id) + offset}; }
constexpr std::uint64_t operator-(JobId a, JobId b) { return std::to_underlying(a) - std::to_underlying(b); }
constexpr Attempt next(Attempt attempt) { return Attempt{std::to_underlying(attempt) + 1}; }

// One attempt at one task.
struct RunId {
  JobId task{};
  Attempt attempt{};

  auto operator<=>(const RunId&) const = default;
};

template <class T>
concept NumericId = std::is_same_v<T, JobId> || std::is_same_v<T, Attempt> || std::is_same_v<T, StepId> ||
                    std::is_same_v<T, Uid> || std::is_same_v<T, Gid>;

}  // namespace allot

// Not by std::uint64_t, whose formatter fmt 10 has outside core.h.
template <allot::NumericId Id>
struct fmt::formatter<Id> : fmt::formatter<unsigned long long> {
  auto format(Id id, auto& context) const {
    return formatter<unsigned long long>::format(std::to_underlying(id), context);
  }
};
