#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/model/error.h"
#include "common/model/task_set.h"

namespace allot {

struct Stride {
  std::uint32_t first = 0;
  std::uint32_t last = 0;
  std::uint32_t step = 1;
  std::uint32_t position = 0;  // in Indices: how many indices come before it

  auto operator<=>(const Stride&) const = default;
};

// The indices that a user gave an array's tasks. A task's position, from 0, is its number less the array's.
struct Indices {
  std::vector<Stride> strides;  // ascending; each ends on an index, and before the next begins

  // Sorts, merges duplicates, and refuses reversed ranges and arrays past the limits.
  static Result<Indices> from(std::vector<Stride> strides);

  [[nodiscard]] std::uint32_t count() const;
  [[nodiscard]] const Stride& stride_at(std::uint64_t position) const;
  [[nodiscard]] std::uint32_t at(std::uint64_t position) const;
  [[nodiscard]] std::optional<std::uint32_t> position_of(std::uint32_t index) const;
  // The numbers of the tasks with the `wanted` indices, were these the indices of `array`.
  [[nodiscard]] TaskSet tasks_with(const Indices& wanted, JobId array) const;
  [[nodiscard]] Indices of_tasks(const TaskSet& tasks, JobId array) const;
  // "1-9:2,20"
  [[nodiscard]] std::string text() const;

  auto operator<=>(const Indices&) const = default;
};

struct Array {
  Indices indices;
  std::optional<std::uint32_t> limit;  // on tasks running at once
  bool last_has_own_number = false;    // see Job::shown_number()
};

// "1-100[:STEP][,...][%LIMIT]"; %0 is no limit.
Result<Array> parse_array(std::string_view text);

// How a user names a job. An array's id alone means all its tasks; any other task's number means that task.
struct JobRef {
  JobId id{};
  std::optional<Indices> indices;

  [[nodiscard]] std::string text() const;
  auto operator<=>(const JobRef&) const = default;
};

// "12", "12_3", "12_[1-5,9]"
Result<JobRef> parse_job_ref(std::string_view text);

}  // namespace allot
