#pragma once

#include "client/library/client.h"
#include "client/steps/step.h"

namespace allot {

// run_step() on a given connection, which has had no step yet. If it holds the lease, it keeps it.
Result<Outcome> run_in_foreground(Client& client, JobId task, const Step& step, bool holds_lease);

// The task as the master has it now.
struct ListedTask {
  Job job;
  TaskView view;
};
Result<ListedTask> find_task(Client& client, JobId task);

}  // namespace allot
