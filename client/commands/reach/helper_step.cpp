#include "client/commands/reach/helper_step.h"

#include "client/commands/reach/time_limit_watch.h"
#include "client/steps/running_task.h"
#include "client/steps/step.h"
#include "common/model/try.h"
#include "common/text/lists.h"

namespace allot {

Result<ListedTask> find_task_to_reach(const std::string& id_or_name) {
  ListedTask task = TRY(find_running_task(id_or_name));
  if (const Run& run = task.view.run.value(); run.suspended_since) {
    return fail({.cause = fmt::format("job {} is suspended", task.job.task_name(run.id.task)),
                 .remedy = "try again when it goes on"});
  }
  return task;
}

Result<Outcome> run_helper_step(const ListedTask& task, std::string name, std::vector<std::string> arguments) {
  const Run& run = task.view.run.value();
  // Only the node knows where its programs are, and it expands variables but not arguments.
  Step step{
      .request = {.tasks = 1, .nodes = 1, .required_nodes = {run.placement.front().node}, .name = std::move(name)},
      .arguments = {"/bin/sh", "-c", R"(exec "$ALLOT_PROGRAM" "$@")", "sh"},
      .variables = {{"ALLOT_PROGRAM", "{own_allot}"}},
      .on_host = true,
      .offer_mpi = false,
      .outlives_reader = true};
  extend(step.arguments, std::move(arguments));
  const TimeLimitWatch watch{task};
  return run_step(run.id.task, std::move(step));
}

}  // namespace allot
