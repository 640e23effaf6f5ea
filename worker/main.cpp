#include <sysexits.h>

#include <cstdio>
#include <cstdlib>

#include "common/options/help.h"
#include "common/system/fd.h"
#include "common/system/host.h"
#include "common/text/host_list.h"
#include "common/text/strings.h"
#include "worker/daemon/daemon.h"
#include "worker/daemon/gpu_monitor.h"
#include "worker/daemon/owner_watch.h"
#include "worker/daemon/use_check.h"

namespace allot::worker {
namespace {

struct Invocation {
  enum class Action { serve, enrol, evict };

  Action action = Action::serve;
  Options options{.cluster = ClusterDirectory::locate(),
                  .node = host_name(),
                  .token = environment_variable("ALLOT_TOKEN").value_or(""),
                  .cgroup = environment_variable("ALLOT_CGROUP").value_or("")};
  std::string hung_gpus;  // not empty: only survey the GPUs
  std::string owners;     // not empty: only look for them
  bool looks_for_use = false;
  Duration look_for = std::chrono::seconds{4};
  int ready_fd = -1;
  std::optional<Duration> lifetime;
  std::optional<Duration> idle_time;
};

allot::Usage usage_of(Invocation& invocation) {
  using enum Invocation::Action;
  Options& options = invocation.options;
  const auto take_role = [&options](Role role) {
    return effect([&options, role](const Given& /*given*/) { options.role = std::max(options.role, role); });
  };
  return {.description =
              "It stays in the foreground and logs to stderr. Its jobs keep running when it ends, and the next worker "
              "takes them over. It exits with 77 if the master has revoked the node's key.",
          .options = {
              honoured("--join", "TOKEN",
                       "Join with a token from `allot token` (or set ALLOT_TOKEN). It is needed only once, and not at "
                       "all on the master's host",
                       store(options.token)),
              honoured("--name", "NODE", "The node's name (default: the host's)", store(options.node)),
              honoured("--dir", "DIRECTORY", "The cluster's directory (default: ALLOT_DIR, the system's, or your own)",
                       store(options.cluster, ClusterDirectory::parse)),
              honoured("--login", "", "Run no jobs, and only serve this host's commands", take_role(Role::login)),
              honoured("--pretend", "", "Offer the hardware that the site file declares", take_role(Role::pretend)),
              honoured("--cgroup", "DIRECTORY",
                       "A delegated cgroup for the jobs (or set ALLOT_CGROUP; default: our own, if delegated)",
                       store(options.cgroup)),
              honoured("--ready-fd", "N", "Write \"ready\", or an error, to this descriptor",
                       store_count(invocation.ready_fd)),
              honoured("--enrol", "", "Only join, and leave the node's key for the next worker",
                       assign(invocation.action, enrol)),
              honoured("--evict", "", "End the node's worker and all its jobs, as if the node were lost",
                       assign(invocation.action, evict)),
              honoured("--survey-gpus", "HUNG",
                       "For a worker's own use: only ask the drivers about the GPUs, but for these",
                       store(invocation.hung_gpus)),
              honoured("--look-for-owners", "NAME,...",
                       "For a worker's own use: only print the latest sign of these people on this host",
                       store(invocation.owners)),
              honoured("--look-for-use", "", "For a worker's own use: only print what keeps this host from sleeping",
                       assign(invocation.looks_for_use, true)),
              honoured("--look-for", "DURATION", "How long those two watch (default: 4s)",
                       store(invocation.look_for, parse_duration)),
              honoured("--overflow", "FILE",
                       "In a job of another cluster: join with the token in FILE, offer what that job was given, and "
                       "leave nothing behind",
                       store(options.token_file)),
              honoured("--lifetime", "DURATION", "That job's time limit", store(invocation.lifetime, parse_duration)),
              honoured("--idle-time", "DURATION", "How long to stay there with no job and no master (default: 2m)",
                       store(invocation.idle_time, parse_duration)),
          }};
}

Result<> complete(Invocation& invocation) {
  Options& options = invocation.options;
  options.token = std::string{trim(options.token)};
  if (!options.token_file.empty()) {
    options.role = Role::overflow;
    options.lease.emplace().idle_time = invocation.idle_time.value_or(std::chrono::minutes{2});
    options.lease->ends = invocation.lifetime.transform([](Duration span) { return wall_clock() + span; });
  } else if (invocation.lifetime || invocation.idle_time) {
    return fail("--lifetime and --idle-time go with --overflow");
  }
  return check_node_name(options.node);
}

Result<> act(const Invocation& invocation) {
  const Options& options = invocation.options;
  switch (invocation.action) {
    case Invocation::Action::enrol:
      return enrol(options);
    case Invocation::Action::evict:
      prepare_daemon();
      return evict(options);
    case Invocation::Action::serve:
      break;
  }
  auto service_control = ServiceControl::of_process(Fd{invocation.ready_fd});
  auto served = options.lease ? serve_as_overflow(options, service_control) : serve(options, service_control);
  if (!served) {
    service_control.failed(served.error());
  }
  return served;
}

int run(const Words& words) {
  Invocation invocation;
  if (const auto status = read_program_arguments("allot-worker", "Offer this host to a cluster, and run its jobs",
                                                 usage_of(invocation), words)) {
    return *status;
  }
  ::unsetenv("ALLOT_TOKEN");
  if (!invocation.hung_gpus.empty()) {
    print_gpu_survey(split(invocation.hung_gpus, ','));
  }
  if (!invocation.owners.empty()) {
    return print_owner_sign({split(invocation.owners, ',')}, invocation.look_for);
  }
  if (invocation.looks_for_use) {
    print_use(invocation.options, invocation.look_for);
    return 0;
  }
  const auto valid = complete(invocation);
  if (const auto done = valid ? act(invocation) : valid; !done) {
    fmt::print(stderr, "allot-worker: {}\n", printable(done.error().line()));
    // The unit lists EX_NOPERM in RestartPreventExitStatus.
    return !valid ? 2 : done.error().fault == Fault::finished ? EX_NOPERM : 1;
  }
  return 0;
}

}  // namespace
}  // namespace allot::worker

int main(int count, char** words) {  // NOLINT(bugprone-exception-escape): only a bug throws, and it should abort
  allot::open_standard_streams();
  return allot::worker::run({words + 1, words + count});
}
