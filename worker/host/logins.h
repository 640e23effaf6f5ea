#pragma once

#include <sys/types.h>

#include "worker/host/cgroup.h"

namespace allot::worker {

// The logins that allot-access has put in a job. They do not descend from its supervisor, which knows them only by
// their group beneath the job's. A job without a cgroup is null here, and has none.

Result<> adopt_login(const std::string& cgroup_of_job, pid_t process);

void freeze_logins(const Cgroup* of_job, bool frozen);

// True if there were any. Call it until there are none.
bool kill_logins(const Cgroup* of_job);

}  // namespace allot::worker
