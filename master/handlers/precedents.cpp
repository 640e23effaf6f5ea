#include "master/handlers/precedents.h"

#include <map>

#include "common/model/try.h"
#include "master/handlers/lookup.h"

namespace allot {
namespace {

bool has_failures(const Cluster& cluster, JobId job) {
  const auto active = cluster.scheduler.tally(job);
  const Tally tally = active ? *active : cluster.records.required_finished(job).tally;
  return tally.failed + tally.cancelled > 0;
}

void add_outcomes(const Cluster& cluster, const FoundJob& found, After after, Precedent& precedent) {
  const bool each_task = after == After::same_task;
  if (after != After::start && after != After::end && has_failures(cluster, precedent.job)) {
    TaskSet failures;
    for (const auto* range = found.tasks.begin(); range != found.tasks.end() && (each_task || failures.empty());
         ++range) {
      cluster.records.each_failure(*range, [&](TaskRange tasks) { return failures.insert(tasks), each_task; });
    }
    precedent.unsuccessful |= failures;
  }
  if (each_task) {
    TaskSet running;
    for (const JobId task : cluster.runs.among(found.tasks)) {
      running.insert(task);
    }
    precedent.succeeded |=
        found.tasks - cluster.scheduler.waiting_among(precedent.job, found.tasks) - running - precedent.unsuccessful;
  }
}

}  // namespace

Result<> Precedents::read(const Call& call, const std::vector<Dependency>& dependencies) {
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
  std::map<JobId, Precedent> by_job;
  for (const auto& [after, ref] : conditions) {
    const auto found = finder.find(ref);
    if (!found) {
      return fail(found.error().within("bad dependency"));
    }
    const Job& job = (*found)->job();
    const auto [precedent, is_new] = by_job.try_emplace(job.id, Precedent{job.id, job.request.task_count()});
    if (is_new && job.request.array) {
      precedent->second.indices = job.request.array->indices;
    }
    add_outcomes(call.cluster, **found, after, precedent->second);
  }
  all_.clear();
  for (auto& [job, precedent] : by_job) {
    all_.push_back(std::move(precedent));
  }
  conditions_ = std::move(conditions);
  return {};
}

}  // namespace allot
