#pragma once

#include <functional>
#include <optional>

#include "client/library/client.h"
#include "client/library/task_rows.h"

namespace allot {

// What some attempts come to, which is what they were charged for.
struct AttemptTotals {
  std::uint32_t count = 0;
  Duration run_time{};
  Duration core_time{};  // times the cpus held
  Duration cpu_time{};
  Megabytes peak_memory;  // the highest

  // It adds nothing for a row that has not run.
  void add(const TaskRow& row, Time now);
};

// A listing has each task's last attempt. This reads those before it, a page at a time, and only for rows that may
// have any. Rows that come in order share a page.
class EarlierAttempts {
 public:
  explicit EarlierAttempts(Client& client) : client_(client) {}

  // Each as a row that has ended, the oldest first.
  Result<> for_each(const TaskRow& row, const std::function<void(const TaskRow&)>& visit);
  // Of those and the row's own.
  Result<AttemptTotals> totals_with(const TaskRow& row, Time now);

 private:
  Result<> turn_to(RunId from, JobId end);

  Client& client_;
  std::optional<api::ListAttempts> asked_;
  api::AttemptPage page_;
};

}  // namespace allot
