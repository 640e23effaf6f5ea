#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <string>
#include <vector>

#include "common/model/try.h"
#include "common/system/fd.h"
#include "common/system/log.h"
#include "worker/supervisor/doctor_probe.h"
#include "worker/supervisor/supervisor.h"
#include "worker/supervisor/sweep.h"

namespace allot::worker {
namespace {

constexpr int listener_fd = 3;

// ACTION DIRECTORY NODE NAME [CGROUP]
Result<> run(const std::vector<std::string>& arguments) {
  const ClusterDirectory cluster{arguments[1]};
  const auto& node = arguments[2];
  const auto& name = arguments[3];
  const StateDirectory state{cluster.worker_state(node)};
  auto journal = TRY(RunJournal::open(state.journal()));
  if (arguments[0] == "sweep") {
    sweep(state, journal, name);
    return {};
  }
  if (arguments.size() > 4 && !TRY(Cgroup::open(arguments[4])).set("cgroup.procs", "0")) {
    return fail_errno("join the cgroup", arguments[4]);
  }
  if (::prctl(PR_SET_CHILD_SUBREAPER, 1) != 0 || ::fcntl(listener_fd, F_SETFD, FD_CLOEXEC) != 0) {
    return fail_errno("become", "a supervisor");
  }
  ::umask(022);
  Supervisor{cluster, node, name, std::move(journal), Fd{listener_fd}}.serve();
  return {};
}

}  // namespace
}  // namespace allot::worker

int main(int argc, char** argv) {
  allot::open_standard_streams();
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const bool probes = arguments.size() == 3 && arguments[0] == "probe";
  if (!probes && (arguments.size() < 4 || (arguments[0] != "serve" && arguments[0] != "sweep"))) {
    std::fputs(
        "allot-supervisor looks after one job at a time. allot-worker starts it; it is not for running by hand.\n",
        stderr);
    return 2;
  }
  if (const auto done =
          probes ? allot::worker::answer_probe(arguments[1], arguments[2]) : allot::worker::run(arguments);
      !done) {
    allot::log::error("supervisor: {}", done.error().line());
    return 1;
  }
  return 0;
}
