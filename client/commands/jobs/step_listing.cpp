#include "client/commands/jobs/step_listing.h"

#include <algorithm>

#include "client/commands/jobs/describe.h"
#include "client/library/jobs.h"
#include "client/library/shape.h"
#include "client/output/json_array.h"
#include "client/output/table.h"
#include "common/model/try.h"
#include "common/system/host.h"
#include "common/text/host_list.h"
#include "common/text/lists.h"
#include "common/text/units.h"

namespace allot {
namespace {

Json step_json(const TaskRow& row, const StepView& step) {
  const Resources held = row.resources();
  const Outcome outcome = step.outcome.value_or(Outcome{});
  return Json::object({{"id", fmt::format("{}.{}", row.id(), step.key.step)},
                       {"name", step.name},
                       {"user", row.job().owner.name},
                       {"state", std::string{name_of(row.state())}},
                       {"reason", unless_empty(row.reason())},
                       {"exit_code", outcome.exit_code},
                       {"signal", outcome.signal},
                       {"nodes", row.nodes()},
                       {"tasks", summed(step.placement, &Allotment::tasks)},
                       {"cpus", held.cpus.value},
                       {"memory_mb", held.memory ? Json(held.memory.value) : Json()},
                       {"gpus", in_cards(held.gpus)},
                       {"start_time", json_of(step.started)},
                       {"end_time", json_of(step.ended)},
                       {"cpu_time_s", json_of(step.used.cpu_time)},
                       {"peak_memory_mb", step.used.peak_memory.value}});
}

void add_step_row(Table& table, const TaskRow& row, const StepView& step) {
  const Resources held = row.resources();
  const std::string reason = row.reason();
  table.add({fmt::format("{}.{}", row.id(), step.key.step),
             step.name,
             {name_of(row.state()), colour_of(row.state())},
             format_duration_roughly(std::chrono::floor<std::chrono::seconds>(row.elapsed(wall_clock()))),
             std::to_string(summed(step.placement, &Allotment::tasks)),
             std::to_string(held.cpus.value),
             held.gpus ? format_gpus(held.gpus) : "",
             format_duration_roughly(step.used.cpu_time),
             format_size_roughly(step.used.peak_memory),
             compress_hosts(row.nodes()) + (reason.empty() ? "" : ": " + reason)});
}

Result<> for_each_step(Client& client, const api::ListJobs& query, const StepPages::Visitor& visit) {
  StepPages steps{client};
  return for_each_page(client, query, [&](const api::JobPage& page) -> Result<> {
    TRY(check_all_known(page));
    for (const TaskRow& task : rows_of(page.jobs, Rows::folded)) {
      TRY(steps.for_each(task, visit));
    }
    return {};
  });
}

}  // namespace

Result<std::vector<StepRef>> print_steps(Client& client, const api::ListJobs& query, const std::vector<StepRef>& named,
                                         bool as_json) {
  JsonArray array;
  Table table{{{.title = "STEP"},
               {.title = "NAME", .longest = 28},
               {.title = "STATE"},
               {.title = "TIME", .align = Align::right},
               {.title = "TASKS", .align = Align::right},
               {.title = "CPUS", .align = Align::right},
               {.title = "GPUS", .align = Align::right, .optional = true},
               {.title = "CPU TIME", .align = Align::right},
               {.title = "PEAK", .align = Align::right},
               {.title = "NODES OR REASON"}}};
  const auto add = [&](const TaskRow& row, const StepView& step) {
    as_json ? array.add(step_json(row, step)) : add_step_row(table, row, step);
  };
  if (named.empty() || !query.jobs.empty()) {
    TRY(for_each_step(client, query, add));
  }
  std::vector<StepRef> missing;
  for (const StepRef& wanted : named) {
    bool found = false;
    TRY(for_each_step(client, {.jobs = {wanted.job}}, [&](const TaskRow& row, const StepView& step) {
      if (step.key.step == wanted.step) {
        found = true;
        add(row, step);
      }
    }));
    if (!found) {
      missing.push_back(wanted);
    }
  }
  if (as_json) {
    array.finish();
  } else if (!table.empty()) {
    table.print();
  }
  return missing;
}

Result<std::string> describe_steps(Client& client, const TaskRow& row) {
  Tally tally;
  TRY(StepPages{client}.for_each(
      row, [&](const TaskRow& step, const StepView& /*view*/) { count_tasks(tally, step.state(), 1); }));
  return tally.active() + tally.finished() == 0 ? "" : describe(tally);
}

}  // namespace allot
