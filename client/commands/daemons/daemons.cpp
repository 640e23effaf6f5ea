#include "client/commands/daemons/daemons.h"

#include <csignal>
#include <thread>

#include "client/dialects/dialect.h"
#include "client/library/context.h"
#include "client/library/local_nodes.h"
#include "common/local/daemon_lock.h"
#include "common/model/try.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/system/process.h"
#include "common/system/stopwatch.h"
#include "common/text/host_list.h"
#include "common/text/lists.h"
#include "common/text/strings.h"

namespace allot {
namespace {

bool is_being_killed(pid_t pid) {
  const auto pending_signals = process_status(pid, "ShdPnd", 16);
  return !pending_signals || (*pending_signals & (1U << (SIGKILL - 1))) != 0;
}

}  // namespace

std::optional<pid_t> live_daemon(const DaemonFiles& files) {
  const std::optional<pid_t> holder = DaemonLock::holder(files);
  if (!holder || !is_being_killed(*holder)) {
    return holder;
  }
  if (const Fd process = open_process(*holder)) {
    wait_readable(process.get(), daemon_timeout);
  }
  return DaemonLock::holder(files);
}

bool has_live_worker(const ClusterDirectory& directory, const std::string& node) {
  return live_daemon(directory.worker_files(node)).has_value();
}

void await_master_files(const ClusterDirectory& directory) {
  const auto is_whole = [&] {
    return PidFile::holder(directory.master_pid()) && path_exists(directory.master_socket()) &&
           path_exists(directory.master_host_file());
  };
  const Stopwatch waited;
  while (!is_whole() && DaemonLock::holder(directory.master_files()) && waited.elapsed() < daemon_timeout) {
    std::this_thread::sleep_for(connection_check_interval);
  }
}

Words nodes_with_state(const ClusterDirectory& directory) {
  Words nodes = list_directory(directory.workers());
  std::erase_if(nodes, [&](const std::string& name) { return !path_exists(directory.worker_state(name) + "/."); });
  return nodes;
}

void prepare_commands_for_jobs() {
  for (const Dialect* dialect : all_dialects()) {
    commands_folder(*dialect);
  }
}

Result<std::string> run_enrolment(const ClusterDirectory& directory, const std::string& token, const Words& options) {
  Context context = capture_context();
  set_variable(context, "ALLOT_TOKEN", token);
  Pipe output = TRY(make_pipe());
  Spawn spawn{.arguments = {sibling_program("allot-master"), "--dir", directory.path(), "--enrol"},
              .environment = std::move(context.environment),
              .descriptors = {-1, output.write.get(), 2}};
  extend(spawn.arguments, options);
  Process enrolment = TRY(Process::start(spawn));
  output.write.reset();
  const std::string printed = TRY(read_all(output.read.get(), "a worker's token"));
  if (enrolment.wait() != 0) {
    return fail("this host did not become the standby");
  }
  return std::string{trim(printed)};
}

Result<> evict(const ClusterDirectory& directory, const Words& nodes) {
  std::vector<Process> evictions = TRY(try_transformed(nodes, [&](const std::string& node) {
    return Process::start(
        {.arguments = {sibling_program("allot-worker"), "--dir", directory.path(), "--name", node, "--evict"}});
  }));
  Words failed;
  for (std::size_t at = 0; at < nodes.size(); ++at) {
    if (evictions[at].wait() != 0) {
      failed.push_back(nodes[at]);
    }
  }
  return failed.empty() ? Result<>{} : fail("could not stop everything on {}", compress_hosts(failed));
}

}  // namespace allot
