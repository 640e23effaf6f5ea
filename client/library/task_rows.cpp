#include "client/library/task_rows.h"

#include <algorithm>
#include <utility>

#include "common/model/try.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/text/lists.h"
#include "common/text/pattern.h"

namespace allot {

std::string label_of(const JobRequest& request, const std::string& name, std::string_view otherwise) {
  const auto found = request.labels.find(name);
  return found == request.labels.end() ? std::string{otherwise} : found->second;
}

std::string TaskRow::id() const {
  return is_folded() ? fmt::format("{}_[{}]", job().id, indices().text()) : job().task_name(task());
}

Indices TaskRow::indices() const { return request().array->indices.of_tasks(tasks, job().id); }

JobRef TaskRow::ref() const {
  return {.id = job().id, .indices = request().array ? std::optional{indices()} : std::nullopt};
}

const std::string& TaskRow::account() const {
  return view->account ? *view->account : request().account.empty() ? listed->project : request().account;
}

std::uint32_t TaskRow::restarts() const {
  return view->run ? std::to_underlying(view->run->id.attempt) - 1 : view->restarts;
}

std::optional<Megabytes> TaskRow::default_memory_of(const Part& part) const {
  if (part.memory || part.all_memory || (view->run && !view->run->placement.front().memory_limited)) {
    return std::nullopt;
  }
  if (!view->run) {
    return listed->default_memory_per_cpu;
  }
  // The site may have changed since it started.
  const Resources held = view->run->total();
  const Megabytes given{held.memory.value / std::max<std::int64_t>(held.cpus.value, 1)};
  return std::min(given, listed->default_memory_per_cpu.value_or(given));
}

Totals TaskRow::asked() const { return totals_of(demand(), default_memory_of(Part{})); }

Resources TaskRow::resources() const {
  if (view->run) {
    return view->run->total();
  }
  const Totals totals = asked();
  return {.cpus = totals.cpus, .memory = totals.memory.value_or(Megabytes{}), .gpus = totals.gpus};
}

std::uint32_t TaskRow::node_count() const {
  return view->run ? static_cast<std::uint32_t>(view->run->placement.size()) : totals_of(demand()).fewest_nodes;
}

std::span<const Allotment> TaskRow::placement() const {
  return view->run ? view->run->placement : std::span<const Allotment>{};
}

std::vector<std::string> TaskRow::nodes() const { return transformed(placement(), &Allotment::node); }

std::optional<Duration> TaskRow::time_limit() const {
  if (view->run) {
    return view->run->time_limit;
  }
  return view->demand && view->demand->time_limit ? view->demand->time_limit : listed->time_limit;
}

const std::string& TaskRow::queue() const {
  if (view->run) {
    return view->run->queue;
  }
  return view->demand && !view->demand->queues.empty() ? view->demand->queues.front() : listed->queue;
}

const Demand& demand_to_edit(const JobView& job) {
  const Demand* common = nullptr;
  for (const TaskView& view : job.tasks) {
    if (!is_waiting(view.state)) {
      continue;
    }
    if (!view.demand || (common != nullptr && *common != *view.demand)) {
      return job.job.request.demand;
    }
    common = &*view.demand;
  }
  return common == nullptr ? job.job.request.demand : *common;
}

std::string TaskRow::tier() const {
  const bool as_asked = listed->tier.empty() || (view->demand && !view->demand->tier.empty());
  const std::string& name = view->run ? view->run->tier : as_asked ? demand().tier : listed->tier;
  return name.empty() ? std::string{normal_tier} : name;
}

std::optional<Time> TaskRow::started() const { return view->run ? std::optional{view->run->started} : std::nullopt; }

Duration TaskRow::elapsed(Time now) const {
  return view->run ? view->run->run_time(view->ended.value_or(now)) : Duration{};
}

Duration TaskRow::suspended_time(Time now) const {
  return view->run ? std::max(view->ended.value_or(now) - view->run->started - elapsed(now), Duration{}) : Duration{};
}

std::string TaskRow::reason() const {
  return view->reason.empty() && view->outcome ? view->outcome->reason() : view->reason;
}

void for_each_row(const JobView& job, Rows rows, const std::function<void(const TaskRow&)>& visit) {
  if (rows == Rows::folded) {
    for (const TaskView& view : job.tasks) {
      visit({.listed = &job, .view = &view, .tasks = view.tasks});
    }
    return;
  }
  std::vector<std::pair<TaskRange, const TaskView*>> ranges;
  for (const TaskView& view : job.tasks) {
    for (const TaskRange& range : view.tasks) {
      ranges.emplace_back(range, &view);
    }
  }
  std::ranges::sort(ranges, {}, [](const auto& entry) { return entry.first.first; });
  for (const auto& [range, view] : ranges) {
    for (std::uint64_t offset = 0; offset < range.count; ++offset) {
      visit({.listed = &job, .view = view, .tasks = TaskSet{{range.first + offset, 1}}});
    }
  }
}

std::vector<TaskRow> rows_of(std::span<const JobView> jobs, Rows rows) {
  std::vector<TaskRow> all;
  for (const JobView& job : jobs) {
    for_each_row(job, rows, [&](const TaskRow& row) { all.push_back(row); });
  }
  return all;
}

Result<std::string> output_path(const TaskRow& row, Stream stream) {
  if (!row.view->run) {
    return fail("job {} {}", row.id(), is_final(row.state()) ? "never started" : "has not started");
  }
  return output_path(row.job(), *row.view->run, stream);
}

Result<std::string> output_path(const Job& job, const Run& run, Stream stream) {
  const Launch& launch = job.request.launch;
  PatternValues values = pattern_values(job, run, run.placement.front().node);
  if (const Result<Account> owner = find_account(job.owner.uid)) {
    values.values["home"] = owner->home;
  }
  const std::string& pattern = launch.file_for(stream);
  return path_from(launch.directory, TRY(expand_pattern(pattern, values)));
}

}  // namespace allot
