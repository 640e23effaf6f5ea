#include "client/steps/step.h"

#include <limits>
#include <utility>

#include "client/library/containers.h"
#include "client/library/context.h"
#include "client/steps/foreground.h"
#include "client/steps/terminal.h"
#include "common/model/container_names.h"
#include "common/model/try.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/text/units.h"

namespace allot {

std::optional<JobId> enclosing_task() {
  const std::string shown = environment_variable("ALLOT_TASK_NUMBER").value_or("");
  const Result<std::int64_t> number = parse_integer(environment_variable("ALLOT_TASK_KEY").value_or(shown), 1,
                                                    std::numeric_limits<std::int64_t>::max());
  return number ? std::optional{static_cast<JobId>(*number)} : std::nullopt;
}

Result<Step> step_from_here(std::vector<std::string> arguments) {
  std::string directory = TRY(current_directory());
  Context context = capture_context();
  TRY(export_variable(context, container_image_variable));  // it has that image's variables already
  return Step{.arguments = std::move(arguments), .directory = std::move(directory), .context = std::move(context)};
}

std::vector<std::string> interactive_shell() {
  const Result<Account> account = find_account(own_uid());
  return {environment_variable("SHELL").value_or(account && !account->shell.empty() ? account->shell : "/bin/sh")};
}

Result<Outcome> run_step(JobId task, Step step) {
  Client client;
  const Result<std::uint32_t> enclosing_step = parse_count(environment_variable("ALLOT_STEP").value_or(""));
  if (enclosing_step && task == enclosing_task()) {
    step.request.within = StepId{*enclosing_step};
  }
  if (step.request.container) {
    note_image_kind(*step.request.container, step.directory.empty() ? "." : step.directory);
  }
  return run_in_foreground(client, task, step, false);
}

}  // namespace allot
