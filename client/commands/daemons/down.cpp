#include <algorithm>
#include <csignal>

#include "client/commands/daemons/daemons.h"
#include "client/commands/daemons/system_services.h"
#include "client/commands/entries.h"
#include "client/output/console.h"
#include "common/system/files.h"
#include "common/system/process.h"
#include "common/text/host_list.h"
#include "common/text/strings.h"
#include "common/vocabulary/try.h"

namespace allot {
namespace {

constexpr std::chrono::seconds master_stop_patience{30};

// Killing a master that does not stop loses nothing: all that it acknowledged is on disk.
Result<> stop_master(pid_t pid) {
  const Fd process = open_process(pid);
  for (const int signal : {SIGTERM, SIGKILL}) {
    if (!process) {
      return {};
    }
    if (::kill(pid, signal) != 0 && errno != ESRCH) {
      return fail_errno("stop the master");
    }
    if (wait_readable(process.get(), master_stop_patience)) {
      return {};
    }
  }
  return fail("the master (pid {}) does not stop", pid);
}

Words nodes_with_state(const ClusterDirectory& directory) {
  Words nodes = list_directory(directory.workers());
  std::erase_if(nodes, [&](const std::string& name) { return !path_exists(directory.worker_state(name) + "/."); });
  return nodes;
}

// Also where the worker is dead, since its jobs outlive it.
Result<> evict(const ClusterDirectory& directory, const Words& nodes) {
  std::vector<Process> evictions;
  evictions.reserve(nodes.size());
  for (const std::string& node : nodes) {
    const Spawn spawn{
        .arguments = {sibling_program("allot-worker"), "--dir", directory.path(), "--name", node, "--evict"}};
    evictions.push_back(TRY(Process::start(spawn)));
  }
  Words failed;
  for (std::size_t at = 0; at < nodes.size(); ++at) {
    if (evictions[at].wait() != 0) {
      failed.push_back(nodes[at]);
    }
  }
  return failed.empty() ? Result<>{} : fail("could not stop everything on {}", compress_hosts(failed));
}

class DownCommand : public Command {
  Usage usage() override {
    return {.description =
                "Running jobs end as if their nodes were lost. The queue stays, and goes on at the next `allot up`. "
                "Daemons that systemd runs also start again at the next boot.",
            .examples = {{"allot down"}}};
  }

  Result<int> run(const CommandLine& /*line*/) override {
    if (const auto services = SystemServices::find()) {
      TRY(SystemServices::stop());
      TRY(evict(services->directory(), nodes_with_state(services->directory())));
      print_line("Stopped allot's services and jobs on this host, until the next boot.");
      return 0;
    }
    const ClusterDirectory directory = ClusterDirectory::locate();
    const bool was_running = path_exists(directory.path()) && TRY(stop_all(directory));
    print_line("{} in {}.", was_running ? "Stopped the cluster" : "No cluster is running", printable(directory.path()));
    return 0;
  }

  static Result<bool> stop_all(const ClusterDirectory& directory) {
    const Fd turn = TRY(take_turn(directory));
    // A node that shares the master's directory stops its own worker, and leaves the master alone.
    const Result<> is_local = check_master_is_local(directory);
    if (!is_local && !path_exists(directory.relay_socket())) {
      return fail(is_local.error());
    }
    const std::optional<pid_t> master = is_local ? live_daemon(directory.master_pid()) : std::nullopt;
    if (master) {
      TRY(stop_master(*master));
    }
    const Words nodes = nodes_with_state(directory);
    const bool had_workers = std::ranges::any_of(
        nodes, [&](const std::string& node) { return live_daemon(directory.worker_pid(node)).has_value(); });
    TRY(evict(directory, nodes));
    return master || had_workers;
  }
};

}  // namespace

CommandEntry down_command() { return command<DownCommand>("down", "Stop the daemons on this host, and their jobs"); }

}  // namespace allot
