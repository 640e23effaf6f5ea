#include "client/dialects/slurm/job_numbers.h"

#include <algorithm>
#include <map>

#include "client/dialects/slurm/values.h"
#include "client/library/jobs.h"
#include "common/model/try.h"
#include "common/text/lists.h"
#include "common/text/strings.h"

namespace allot::slurm {

Result<> resolve_numbers(Client& client, std::span<JobRef* const> jobs) {
  std::multimap<JobId, JobRef*> plain;
  api::ListJobs query{.detail = api::Detail::summary};
  for (JobRef* job : jobs) {
    if (!job->indices) {
      plain.emplace(job->id, job);
      query.jobs.push_back(*job);
    }
  }
  if (plain.empty()) {
    return {};
  }
  return for_each_job(client, query, [&](const JobView& view) {
    const Job& job = view.job;
    if (!job.request.array || !job.request.array->last_has_own_number) {
      return;
    }
    for (auto at = plain.upper_bound(job.id); at != plain.end() && at->first < job.tasks().end(); ++at) {
      const std::uint32_t index = job.request.array->indices.at((at->first - job.id) - 1);
      *at->second = {.id = job.id, .indices = Indices{{{.first = index, .last = index}}}};
    }
  });
}

Result<> resolve_numbers(Client& client, std::vector<JobRef>& jobs) {
  std::vector<JobRef*> pointers(jobs.size());
  std::ranges::transform(jobs, pointers.begin(), [](JobRef& job) { return &job; });
  return resolve_numbers(client, pointers);
}

Result<> resolve_numbers(Client& client, std::vector<Dependency>& dependencies) {
  std::vector<JobRef*> pointers;
  for (Dependency& dependency : dependencies) {
    for (Condition& condition : dependency.any_of) {
      pointers.push_back(&condition.job);
    }
  }
  return resolve_numbers(client, pointers);
}

Result<std::vector<JobRef>> find_job_ids(Client& client, std::span<const std::string> lists) {
  std::vector<JobRef> jobs = TRY(parse_job_ids(lists));
  TRY(resolve_numbers(client, jobs));
  return jobs;
}

Result<> StepChoice::add(std::string_view list) {
  for (const std::string& item : split_list(list)) {
    const std::size_t dot = std::min(item.find('.'), item.size());
    JobRef job = TRY(parse_job_id(item.substr(0, dot)));
    items_.push_back({.job = std::move(job), .step = item.substr(std::min(dot + 1, item.size()))});
    names_steps_ = names_steps_ || !items_.back().step.empty();
  }
  return {};
}

Result<> StepChoice::resolve(Client& client) {
  std::vector<JobRef*> pointers(items_.size());
  std::ranges::transform(items_, pointers.begin(), [](Item& item) { return &item.job; });
  return resolve_numbers(client, pointers);
}

std::vector<JobRef> StepChoice::jobs() const { return transformed(items_, &Item::job); }

bool StepChoice::admits(const TaskRow& task, std::string_view step) const {
  return !names_steps_ || std::ranges::any_of(items_, [&](const Item& item) {
    return (item.step.empty() || item.step == step) && task.job().tasks().contains(item.job.id) &&
           task.job().tasks_named(item.job).contains(task.task());
  });
}

}  // namespace allot::slurm
