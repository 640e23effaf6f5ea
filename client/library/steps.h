#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "client/library/client.h"
#include "client/library/task_rows.h"

namespace allot {

// How a user names a step: "12.0", or "12_3.0".
struct StepRef {
  JobRef job;
  StepId step{};

  [[nodiscard]] std::string text() const { return fmt::format("{}.{}", job.text(), step); }
};

// None unless the text ends in a dot and a number.
Result<std::optional<StepRef>> parse_step_ref(std::string_view text);

// Reads the steps of tasks a page at a time. Rows that come in order share a page.
class StepPages {
 public:
  // The row is the task's, but with the step's nodes, resources, times, outcome and usage.
  using Visitor = std::function<void(const TaskRow& row, const StepView& step)>;

  explicit StepPages(Client& client) : client_(client) {}

  // Those of the row's own attempt, in order.
  Result<> for_each(const TaskRow& row, const Visitor& visit);

 private:
  Client& client_;
  std::optional<StepKey> asked_from_;
  api::StepPage page_;
};

}  // namespace allot
