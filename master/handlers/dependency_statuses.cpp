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

void add_outcomes(const MasterState& state, const TaskSet& tasks, After after, DependencyStatus& status) {
  if (after == After::start || after == After::end) {
    return;
  }
  const bool any_failed = has_failures(state, status.job);
  if (after != After::same_task) {
    if (const auto failed = any_failed ? first_failure(state.records, tasks) : std::nullopt) {
      status.unsuccessful.insert(*failed);
    }
    return;
  }
  TaskSet failures;
  if (any_failed) {
    state.records.each_failure(tasks.extent(), [&](TaskRange range) { return failures.insert(range), true; });
  }
  status.unsuccessful |= failures;
  TaskSet running;
  for (const JobId task : state.runs.among(tasks)) {
    running.insert(task);
  }
  status.succeeded |= tasks - state.scheduler.waiting_among(status.job, tasks) - running - status.unsuccessful;
}

// When an array's last task started is not kept, so its end stands for that, or else the present.
void add_ages(const Call& call, DependencyStatus& status) {
  std::optional<Time> started;
  if (!call.state.scheduler.is_active(status.job)) {
    const FinishedJob finished = call.state.records.required_finished(status.job);
    status.since_start = status.since_end = call.now - finished.time;
    started = finished.first_started;
  } else if (const LiveRun* live = call.state.runs.find(status.job)) {
    started = live->run().started;
  }
  if (started && status.task_count == 1) {
    status.since_start = call.now - *started;
  }
}

}  // namespace

Result<> DependencyStatuses::read(const Call& call, const std::vector<Dependency>& dependencies) {
  std::vector<JobRef> refs;
  decltype(conditions_) conditions;
  for (const Dependency& dependency : dependencies) {
    for (const Condition& condition : dependency.any_of) {
      refs.push_back(condition.job);
      conditions.push_back(condition);
    }
  }
  if (conditions == conditions_) {
    return {};
  }
  TRY(check_breadth(refs));
  JobFinder finder(call);
  std::map<JobId, DependencyStatus> by_job;
  for (const auto& [after, ref, delay] : conditions) {
    const bool is_plain = !ref.indices && after != After::same_task && delay == Duration{};
    // Only some of its tasks, a dependency task by task, or a delay, need the job's record.
    if (const auto job = is_plain ? job_known_by(call, ref.id) : std::nullopt; job && job->first == ref.id) {
      const DependencyStatus fresh{job->first, static_cast<std::uint32_t>(job->count)};
      add_outcomes(call.state, TaskSet{*job}, after, by_job.try_emplace(job->first, fresh).first->second);
      continue;
    }
    const FoundJob& found = *TRY(about(Subject::dependency, within("bad dependency", finder.find(ref))));
    const Job& job = found.job();
    DependencyStatus& status =
        by_job.try_emplace(job.id, DependencyStatus{job.id, job.request.task_count()}).first->second;
    if (!status.indices && job.request.array) {
      status.indices = job.request.array->indices;
      status.last_has_own_number = job.request.array->last_has_own_number;
    }
    add_outcomes(call.state, found.tasks, after, status);
    if (delay != Duration{}) {
      add_ages(call, status);
    }
  }
  all_ = transformed(by_job, [](auto& entry) { return std::move(entry.second); });
  conditions_ = std::move(conditions);
  return {};
}

}  // namespace allot
