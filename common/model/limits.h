#pragma once

#include <cstddef>
#include <cstdint>

// Input past any of these is refused at once. docs/limits.md lists them.
namespace allot::limits {

inline constexpr std::size_t script_bytes = 4U << 20U;
inline constexpr std::size_t environment_bytes = 1U << 20U;
inline constexpr std::size_t command_bytes = 1U << 20U;
inline constexpr std::size_t name_bytes = 1024;
inline constexpr std::size_t path_bytes = 4096;
inline constexpr std::size_t labels_bytes = 64U << 10U;
inline constexpr std::size_t site_file_bytes = 1U << 20U;
inline constexpr std::size_t selector_bytes = 64U << 10U;
inline constexpr std::size_t message_bytes = 32U << 20U;
inline constexpr std::uint64_t transfer_bytes = std::uint64_t{256} << 30U;  // of a submission, or of a task's results
inline constexpr std::uint32_t transfer_files = 250'000;                    // likewise

inline constexpr std::uint32_t array_tasks = 10'000'000;
inline constexpr std::uint32_t array_strides = 100'000;
inline constexpr std::uint32_t jobs_per_submission = 100'000;
inline constexpr std::uint32_t jobs_per_request = 1000;  // a client sends a larger submission in pieces
inline constexpr std::uint32_t names_per_request = 10'000;
inline constexpr std::uint32_t selector_depth = 64;
inline constexpr std::uint32_t parts = 256;
inline constexpr std::uint32_t step_tasks_on_a_node = 4096;
inline constexpr std::uint32_t dependencies = 10'000;
inline constexpr std::uint32_t host_names = 100'000;
inline constexpr std::uint32_t connections_per_user = 512;
inline constexpr std::uint32_t further_connections_for_work = 512;  // allocations, steps and backups
inline constexpr std::uint32_t spare_connections = 64;              // requests that are answered at once

// With these two, no total of a job's resources can overflow.
inline constexpr std::uint32_t tasks_per_part = 1'000'000;
inline constexpr std::int64_t quantity = std::int64_t{1} << 32U;
inline constexpr std::int64_t duration_days = 36'500;

}  // namespace allot::limits
