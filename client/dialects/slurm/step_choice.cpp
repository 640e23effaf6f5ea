#include "client/dialects/slurm/step_choice.h"

#include <algorithm>

#include "client/dialects/slurm/values.h"
#include "common/model/try.h"
#include "common/text/lists.h"
#include "common/text/strings.h"

namespace allot::slurm {

Result<> StepChoice::add(std::string_view list) {
  for (const std::string& item : split_list(list)) {
    const std::size_t dot = std::min(item.find('.'), item.size());
    JobRef job = TRY(parse_job_id(item.substr(0, dot)));
    items_.push_back({.job = std::move(job), .step = item.substr(std::min(dot + 1, item.size()))});
    means_single_tasks_ = means_single_tasks_ || !items_.back().step.empty();
  }
  return {};
}

std::vector<JobRef> StepChoice::jobs() const { return transformed(items_, &Item::job); }

bool StepChoice::admits(const TaskRow& task, std::string_view step) const {
  return !means_single_tasks_ || empty() || std::ranges::any_of(items_, [&](const Item& item) {
    return (item.step.empty() || item.step == step) && task.job().tasks().contains(item.job.id) &&
           task.job().tasks_with_steps(item.job).contains(task.task());
  });
}

}  // namespace allot::slurm
