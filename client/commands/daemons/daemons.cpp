#include "client/commands/daemons/daemons.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <csignal>

#include "client/library/context.h"
#include "common/system/daemon.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/system/process.h"
#include "common/vocabulary/try.h"

namespace allot {
namespace {

// A master's state tells whose cluster it is. Where there is none, as on a host that joined, the workers' folder does.
Result<> check_owner(const ClusterDirectory& directory) {
  for (const std::string& path : {directory.master_state(), directory.workers(), directory.path()}) {
    struct stat facts{};
    if (::stat(path.c_str(), &facts) != 0) {
      continue;
    }
    const bool is_free = path == directory.path() && ::access(path.c_str(), W_OK) == 0;
    if (Uid{facts.st_uid} == own_uid() || is_free) {
      return {};
    }
    const std::string owner = describe_user(Uid{facts.st_uid}, Gid{facts.st_gid}).name;
    return fail({.cause = fmt::format("the cluster in {} belongs to {}, who alone may start and stop it",
                                      directory.path(), owner),
                 .remedy = "for one of your own, set ALLOT_DIR",
                 .fault = Fault::denied});
  }
  return {};
}

bool is_being_killed(pid_t pid) {
  const auto pending_signals = process_status(pid, "ShdPnd", 16);
  return !pending_signals || (*pending_signals & (1U << (SIGKILL - 1))) != 0;
}

}  // namespace

Result<Fd> take_turn(const ClusterDirectory& directory) {
  TRY(check_owner(directory));
  TRY(directory.create());
  const std::string path = path_from(directory.path(), "up.lock");
  Fd lock = TRY(open_file(path, O_RDWR | O_CREAT | O_NOFOLLOW));
  if (::flock(lock.get(), LOCK_EX) != 0) {
    return fail_errno("lock", path);
  }
  return lock;
}

Result<> check_master_is_local(const ClusterDirectory& directory) {
  const std::string host = directory.master_host();
  if (host.empty() || host == host_name() || !PidFile::holder(directory.master_pid())) {
    return {};
  }
  return fail({.cause = fmt::format("the master of {} is running on {}", directory.path(), host),
               .remedy = "start and stop it there; to add this host to it, use `allot join`"});
}

std::optional<pid_t> live_daemon(const std::string& pid_file) {
  const std::optional<pid_t> holder = PidFile::holder(pid_file);
  if (!holder || !is_being_killed(*holder)) {
    return holder;
  }
  if (const Fd process = open_process(*holder)) {
    wait_readable(process.get(), daemon_patience);
  }
  return PidFile::holder(pid_file);
}

Result<StartingDaemon> StartingDaemon::master(const ClusterDirectory& directory, const Words& options) {
  StartingDaemon daemon{"the master", directory.master_log()};
  Words arguments{sibling_program("allot-master"), "--dir", directory.path()};
  arguments.insert(arguments.end(), options.begin(), options.end());
  TRY(daemon.start(std::move(arguments), ""));
  return daemon;
}

Result<StartingDaemon> StartingDaemon::worker(const ClusterDirectory& directory, const std::string& node,
                                              const std::string& token, const Words& options) {
  TRY(make_directories(directory.workers(), 0755));
  StartingDaemon daemon{"the worker " + node, directory.worker_log(node)};
  Words arguments{sibling_program("allot-worker"), "--dir", directory.path(), "--name", node};
  arguments.insert(arguments.end(), options.begin(), options.end());
  TRY(daemon.start(std::move(arguments), token));
  return daemon;
}

Result<> StartingDaemon::start(Words arguments, const std::string& token) {
  const Fd log = TRY(open_file(log_, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW));
  Pipe report = TRY(make_pipe());
  Context context = capture_context();
  if (!token.empty()) {
    set_variable(context, "ALLOT_TOKEN", token);
  }
  arguments.insert(arguments.end(), {"--ready-fd", "3"});
  const Spawn spawn{.arguments = std::move(arguments),
                    .environment = std::move(context.environment),
                    .descriptors = {-1, log.get(), log.get(), report.write.get()},
                    .directory = "/",
                    .own_session = true};
  TRY(Process::start(spawn)).detach();
  report_ = std::move(report.read);
  return {};
}

Result<> StartingDaemon::await_ready() const {
  Result<> ready = wait_readable(report_.get(), daemon_patience)
                       ? Lifeline::await(report_.get(), title_)
                       : fail("{} is not ready after {} s, and goes on trying", title_, daemon_patience.count());
  if (!ready && ready.error().remedy.empty()) {
    ready.error().remedy = "its log is " + log_;
  }
  return ready;
}

}  // namespace allot
