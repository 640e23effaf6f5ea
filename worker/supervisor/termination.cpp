#include "worker/supervisor/termination.h"

#include <sys/wait.h>

#include <csignal>

#include "common/system/event_loop.h"
#include "worker/host/logins.h"

namespace allot::worker {
namespace {

// A process can fork between being listed and being killed.
constexpr Duration kill_interval = std::chrono::milliseconds{50};
constexpr Duration unkillable_after = std::chrono::minutes{1};

bool has_children() {
  siginfo_t info{};
  return ::waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
}

}  // namespace

void Termination::begin(Time terminate_at, Duration grace) {
  terminate_at_ = terminate_at;
  kill_at_ = terminate_at + grace;
}

std::optional<Time> Termination::advance(const Confinement& confinement, Time now) {
  const bool has_own = has_children();
  if (given_up_ || (!has_own && !kill_logins(confinement.cgroup()))) {
    return std::nullopt;
  }
  if (now >= kill_at_ + unkillable_after) {
    given_up_ = true;
    return std::nullopt;
  }
  // No SIGCHLD tells of the end of a login.
  if (now >= kill_at_ || !has_own || confinement.has_only_runtimes()) {
    confinement.kill_all();
    return now + kill_interval;
  }
  if (terminate_at_ && now >= *terminate_at_) {
    terminate_at_.reset();
    terminate_the_rest(confinement);
  }
  return sooner(terminate_at_, kill_at_);
}

void Termination::terminate_the_rest(const Confinement& confinement) {
  std::vector<ProcessStatus> rest = confinement.processes_without_runtimes();
  std::erase_if(rest, [&](const ProcessStatus& process) { return !terminated_.insert(process.pid).second; });
  // SIGCONT first, since it would undo the stop that a leak checker asks for at exit.
  for (const int signal : {SIGCONT, SIGTERM}) {
    for (const ProcessStatus& process : rest) {
      signal_with_the_rest(process.pid, signal);
    }
  }
}

}  // namespace allot::worker
