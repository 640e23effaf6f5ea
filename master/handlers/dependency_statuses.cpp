#include "master/handlers/dependency_statuses.h"

#include <map>

#include "common/model/try.h"
#include "common/text/lists.h"
#include "master/handlers/lookup.h"

namespace allot {
namespace {

bool has_failures(const MasterState& state, JobId job) {
  const auto active = state.scheduler.tally(job);
  const Tally tally = active ? *active : state.records.required_finished(job).tally;
  return tally.failed + tally.cancelled > 0;
}

void add_outcomes(const MasterState& state, const FoundJob& found, After after, DependencyStatus& status) {
  const bool each_task = after == After::same_task;
  if (after != After::start && after != After::end && has_failures(state, status.job)) {
    TaskSet failures;
    for (const auto* range = found.tasks.begin(); range != found.tasks.end() && (each_task || failures.empty());
         ++range) {
      state.records.each_failure(*range, [&](TaskRange tasks) { return failures.insert(tasks), each_task; });
    }
    status.unsuccessful |= failures;
  }
  if (each_task) {
    TaskSet running;
    for (const JobId task : state.runs.among(found.tasks)) {
      running.insert(task);
    }
    status.succeeded |=
        found.tasks - state.scheduler.waiting_among(status.job, found.tasks) - running - status.unsuccessful;
  }
}

}  // namespace

Result<> DependencyStatuses::read(const Call& call, const std::vector<Dependency>& dependencies) {
  std::vector<JobRef> refs;
  decltype(conditions_) conditions;
  for (const Dependency& dependency : dependencies) {
    for (const Condition& condition : dependency.any_of) {
      refs.push_back(condition.job);
      conditions.emplace_back(condition.after, condition.job);
    }
  }
  if (conditions == conditions_) {
    return {};
  }
  TRY(check_breadth(refs));
  JobFinder finder(call);
  std::map<JobId, DependencyStatus> by_job;
  for (const auto& [after, ref] : conditions) {
    const FoundJob& found = *TRY(within("bad dependency", finder.find(ref)));
    const Job& job = found.job();
    const auto [status, is_new] = by_job.try_emplace(job.id, DependencyStatus{job.id, job.request.task_count()});
    if (is_new && job.request.array) {
      status->second.indices = job.request.array->indices;
    }
    add_outcomes(call.state, found, after, status->second);
  }
  all_ = transformed(by_job, [](auto& entry) { return std::move(entry.second); });
  conditions_ = std::move(conditions);
  return {};
}

}  // namespace allot
