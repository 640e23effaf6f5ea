#include "client/dialects/htcondor/commands/restriction.h"

#include <algorithm>

#include "client/dialects/htcondor/request/proc.h"
#include "client/library/jobs.h"
#include "common/model/try.h"
#include "common/text/scanner.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot::htcondor {

Result<Restriction> Restriction::parse(std::string_view text) {
  if (text.empty() || !is_digit(text.front())) {
    return Restriction{.user = std::string{text.substr(0, text.find('@'))}};
  }
  const std::size_t dot = std::min(text.find('.'), text.size() - 1);
  const bool has_process = dot + 1 < text.size();
  const auto cluster = parse_integer(text.substr(0, text.find('.')), 0, INT64_MAX);
  const auto process = parse_count(has_process ? text.substr(dot + 1) : "0");
  if (!cluster || !process) {
    return fail("{} is neither CLUSTER nor CLUSTER.PROCESS", in_quotes(text));
  }
  return Restriction{.cluster = static_cast<JobId>(*cluster),
                     .process = has_process ? std::optional{*process} : std::nullopt};
}

TaskSet Restriction::tasks_of(const TaskRow& row) const {
  if (cluster ? *cluster != row.job().batch : user != row.job().owner.name) {
    return {};
  }
  return process ? row.tasks & TaskSet{{*cluster + *process, 1}} : row.tasks;
}

api::ListJobs query_for(std::span<const Restriction> restrictions) {
  api::ListJobs query;
  if (std::ranges::none_of(restrictions, [](const Restriction& each) { return each.cluster.has_value(); })) {
    std::ranges::transform(restrictions, std::back_inserter(query.users), &Restriction::user);
  } else {
    query.from = std::ranges::min(restrictions, {}, &Restriction::cluster).cluster.value_or(JobId{});
  }
  return query;
}

Result<api::ListJobs> query_for_queue(Client& client, std::span<const Restriction> restrictions) {
  api::ListJobs query = query_for(restrictions);
  api::ListJobs clusters{.detail = api::Detail::summary};
  for (const Restriction& restriction : restrictions) {
    if (restriction.cluster) {
      clusters.jobs.push_back({.id = *restriction.cluster});
    }
  }
  const api::JobPage page = clusters.jobs.empty() ? api::JobPage{} : TRY(list_jobs(client, clusters));
  for (const JobView& view : page.jobs) {
    if (view.job.request.labels.contains(left_in_queue_label)) {
      query.finished_since = std::min(query.finished_since.value_or(view.job.submitted), view.job.submitted);
    }
  }
  return query;
}

bool is_in_queue(std::span<const Restriction> restrictions, const TaskRow& row) {
  const auto names_it = [&](const Restriction& each) { return each.cluster == row.job().batch; };
  return !is_final(row.state()) ||
         (row.request().labels.contains(left_in_queue_label) && std::ranges::any_of(restrictions, names_it));
}

TaskSet picked_tasks(std::span<const Restriction> restrictions, const TaskRow& row) {
  TaskSet picked = restrictions.empty() ? row.tasks : TaskSet{};
  for (const Restriction& restriction : restrictions) {
    picked = picked | restriction.tasks_of(row);
  }
  return picked;
}

void for_each_task(const TaskRow& row, const std::function<void(const TaskRow&)>& visit) {
  for (const TaskRange& range : row.tasks) {
    for (JobId task = range.first; task < range.end(); task = task + 1) {
      visit({.listed = row.listed, .view = row.view, .tasks = TaskSet{{task, 1}}});
    }
  }
}

}  // namespace allot::htcondor
