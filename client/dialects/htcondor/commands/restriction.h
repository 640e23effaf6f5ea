#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "client/library/client.h"
#include "client/library/task_rows.h"
#include "common/protocol/api.h"

namespace allot::htcondor {

// An operand that picks jobs: "12", "12.3" or "amy".
struct Restriction {
  std::optional<JobId> cluster;
  std::optional<std::uint64_t> process;
  std::string user;

  static Result<Restriction> parse(std::string_view text);

  // Those of the row's tasks that it picks.
  [[nodiscard]] TaskSet tasks_of(const TaskRow& row) const;
};

// For the active jobs that any of them might pick.
api::ListJobs query_for(std::span<const Restriction> restrictions);
// The same, and for finished ones if a cluster that they name has leave_in_queue = true.
Result<api::ListJobs> query_for_queue(Client& client, std::span<const Restriction> restrictions);
// Whether it is active, or was left in the queue and one of them names it by id.
bool is_in_queue(std::span<const Restriction> restrictions, const TaskRow& row);
// With no restrictions, all of them.
TaskSet picked_tasks(std::span<const Restriction> restrictions, const TaskRow& row);
// Visits each of the row's tasks as a row.
void for_each_task(const TaskRow& row, const std::function<void(const TaskRow&)>& visit);

}  // namespace allot::htcondor
