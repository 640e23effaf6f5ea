#include "worker/host/logins.h"

#include <csignal>

#include "common/model/try.h"
#include "common/text/strings.h"

namespace allot::worker {

Result<> adopt_login(const std::string& cgroup_of_job, pid_t process) {
  const Cgroup group = TRY(Cgroup::open_or_create(cgroup_of_job + "/logins"));
  if (!group.set("cgroup.procs", std::to_string(process))) {
    return fail("cannot move process {} to {}", process, group.path());
  }
  return {};
}

void freeze_logins(const Cgroup* of_job, bool frozen) {
  if (of_job != nullptr) {
    of_job->set("logins/cgroup.freeze", frozen ? "1" : "0");
  }
}

bool kill_logins(const Cgroup* of_job) {
  if (of_job == nullptr || of_job->number("logins/cgroup.events", "populated ") != 1) {
    return false;
  }
  if (!of_job->set("logins/cgroup.kill", "1")) {  // before Linux 5.14
    for (const std::string& line : words(of_job->text("logins/cgroup.procs"))) {
      if (const std::int64_t pid = number_after(line).value_or(0); pid > 0) {
        ::kill(static_cast<pid_t>(pid), SIGKILL);
      }
    }
  }
  return true;
}

}  // namespace allot::worker
