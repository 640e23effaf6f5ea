#include "client/library/job_summary.h"

#include <algorithm>
#include <utility>

namespace allot {
namespace {

// What does not depend on the task.
JobSummary summary_of_request(const Job& job) {
  return {.name = job.request.name,
          .user = job.owner.name,
          .priority = job.request.priority,
          .submitted = job.submitted,
          .labels = job.request.labels};
}

}  // namespace

JobSummary summary_of(const TaskRow& row) {
  const TaskView& task = *row.view;
  JobSummary summary = summary_of_request(row.job());
  summary.id = row.id();
  summary.queue = row.queue();
  summary.tier = row.tier();
  summary.account = row.account();
  summary.state = task.state;
  summary.reason = row.reason();
  summary.resources = row.resources();
  summary.nodes = row.nodes();
  summary.time_limit = row.time_limit();
  summary.started = row.started();
  summary.ended = task.ended;
  summary.array_index = row.index();
  summary.attempt = task.run ? std::optional{task.run->id.attempt} : std::nullopt;
  summary.exit_code = task.outcome ? task.outcome->exit_code : std::nullopt;
  summary.signal = task.outcome ? task.outcome->signal : std::nullopt;
  summary.used = row.used();
  summary.gpu_idle = task.gpu_idle;
  summary.suspended = row.is_suspended();
  summary.suspended_since = task.run ? task.run->suspended_since : std::nullopt;
  summary.suspended_for = task.run ? task.run->suspended_for : Duration{};
  return summary;
}

JobSummary summary_of(const JobView& job) {
  if (!job.job.request.array && !job.tasks.empty()) {
    return summary_of(TaskRow{.listed = &job, .view = &job.tasks.front(), .tasks = job.tasks.front().tasks});
  }
  const TaskView not_started;
  JobSummary summary = summary_of_request(job.job);
  summary.id = fmt::format("{}", job.job.id);
  summary.queue = job.queue;
  summary.state = job.tally.state();
  summary.suspended = job.tally.suspended > 0 && job.tally.suspended == job.tally.running;
  const TaskRow asked{.listed = &job, .view = &not_started};
  summary.account = asked.account();
  summary.tier = asked.tier();
  summary.resources = asked.resources();
  summary.time_limit = job.time_limit;
  summary.started = job.first_started;
  summary.ended = job.finished;
  const auto rank = [](const TaskView& task) { return task.reason.empty() ? 2 : is_final(task.state) ? 1 : 0; };
  summary.reason = job.tasks.empty() ? "" : std::ranges::min_element(job.tasks, {}, rank)->reason;
  for (const TaskView& task : job.tasks) {
    if (!task.run) {
      continue;
    }
    summary.resources = task.run->total();
    for (const Allotment& allotment : task.run->placement) {
      if (std::ranges::find(summary.nodes, allotment.node) == summary.nodes.end()) {
        summary.nodes.push_back(allotment.node);
      }
    }
  }
  return summary;
}

}  // namespace allot
