#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "client/library/task_rows.h"
#include "common/wire/api.h"

namespace allot::htcondor {

// An operand that picks jobs: "12", "12.3" or "amy".
struct Restriction {
  std::optional<JobId> cluster;
  std::optional<std::uint64_t> process;
  std::string user;

  static Result<Restriction> parse(std::string_view text);
  static Result<std::vector<Restriction>> parse_all(std::span<const std::string> operands);

  // Those of the row's tasks that it picks.
  [[nodiscard]] TaskSet tasks_of(const TaskRow& row) const;
};

// For the active jobs that any of them might pick.
api::ListJobs query_for(std::span<const Restriction> restrictions);
// With no restrictions, all of them.
TaskSet picked_tasks(std::span<const Restriction> restrictions, const TaskRow& row);
// Visits each of the row's tasks as a row.
void for_each_task(const TaskRow& row, const std::function<void(const TaskRow&)>& visit);

}  // namespace allot::htcondor
