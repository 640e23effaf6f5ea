#include "worker/daemon/options.h"

#include <map>

#include "common/model/try.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/text/host_list.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot::worker {

std::string_view usage() {
  return R"(Usage: allot-worker [OPTIONS]

Offers this host to an allot cluster, and runs the jobs that it is given. It stays in the foreground and logs to
stderr. Its jobs keep running when it ends, and the next worker takes them over. It exits with 77 if the
master has revoked the node's key.

  --join TOKEN    join with a token from `allot token` (or set ALLOT_TOKEN); needed only once, and
                  not at all on the master's host
  --name NODE     the node's name (default: the host's)
  --dir DIR       the cluster's directory (default: ALLOT_DIR, the system's, or your own)
  --login         run no jobs, and only serve this host's commands
  --pretend       offer the hardware that the site file declares for the node
  --cgroup DIR    a delegated cgroup for the jobs (or set ALLOT_CGROUP; default: our own, if delegated)
  --ready-fd N    write "ready", or an error, to this descriptor
  --enrol         only join, and leave the node's key for the next worker
  --evict         end the node's worker and all its jobs, as if the node were lost
  --help, --version

As the master starts it for overflow, in a job of another cluster:

  --overflow FILE       join with the token in FILE, offer what that job was given, and leave nothing behind
  --lifetime DURATION   that job's time limit
  --idle-time DURATION  how long to stay with no job and no master
)";
}

Result<Options> parse_options(std::span<const std::string> arguments) {
  using enum Options::Action;
  const std::map<std::string, Options::Action> actions{
      {"--enrol", enrol}, {"--evict", evict}, {"--help", help}, {"-h", help}, {"--version", version}};
  const std::map<std::string, Role> roles{{"--pretend", Role::pretend}, {"--login", Role::login}};
  Labels values{{"--dir", ""},
                {"--name", host_name()},
                {"--join", environment_variable("ALLOT_TOKEN").value_or("")},
                {"--cgroup", environment_variable("ALLOT_CGROUP").value_or("")},
                {"--ready-fd", "-1"},
                {"--overflow", ""},
                {"--lifetime", ""},
                {"--idle-time", ""}};
  Options options;
  for (auto argument = arguments.begin(); argument != arguments.end(); ++argument) {
    const auto equals = argument->find('=');
    const auto name = argument->substr(0, equals);
    if (actions.contains(*argument)) {
      options.action = actions.at(name);
    } else if (roles.contains(*argument)) {
      options.role = std::max(options.role, roles.at(name));
    } else if (!values.contains(name)) {
      return fail("unknown option '{}'", printable(*argument));
    } else if (equals != std::string::npos) {
      values[name] = argument->substr(equals + 1);
    } else if (++argument != arguments.end()) {
      values[name] = *argument;
    } else {
      return fail("{} needs a value", name);
    }
  }
  options.node = values["--name"];
  TRY(check_node_name(options.node));
  options.token = trim(values["--join"]);
  options.cgroup = values["--cgroup"];
  options.ready_fd = static_cast<int>(TRY(parse_integer(values["--ready-fd"], -1, 1 << 20)));
  options.token_file = values["--overflow"];
  if (!options.token_file.empty()) {
    options.role = Role::overflow;
    const std::string idle_time = values["--idle-time"].empty() ? "2m" : values["--idle-time"];
    options.lease.emplace().idle_time = TRY(parse_duration(idle_time));
    if (!values["--lifetime"].empty()) {
      options.lease->ends = wall_clock() + TRY(parse_duration(values["--lifetime"]));
    }
  } else if (!values["--lifetime"].empty() || !values["--idle-time"].empty()) {
    return fail("--lifetime and --idle-time go with --overflow");
  }
  const auto& directory = values["--dir"];
  options.cluster = directory.empty() ? ClusterDirectory::locate()
                                      : ClusterDirectory{path_from(current_directory().value_or("/"), directory)};
  return options;
}

}  // namespace allot::worker
