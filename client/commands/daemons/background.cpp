#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "client/commands/daemons/daemons.h"
#include "client/commands/daemons/launcher.h"
#include "client/commands/daemons/standby.h"
#include "client/library/context.h"
#include "client/output/console.h"
#include "common/model/try.h"
#include "common/system/daemon.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/system/process.h"
#include "common/text/lists.h"
#include "common/text/strings.h"

namespace allot {
namespace {

constexpr std::chrono::seconds master_stop_timeout{30};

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
    const std::string owner = user_name(Uid{facts.st_uid});
    return fail({.cause = fmt::format("the cluster in {} belongs to {}, who alone may start and stop it",
                                      directory.path(), owner),
                 .remedy = "for one of your own, set ALLOT_DIR",
                 .fault = Fault::denied});
  }
  return {};
}

// A daemon that has been started in the background, with nothing of ours but the environment.
struct StartingDaemon {
  std::string title;
  std::string log;
  Fd report;

  [[nodiscard]] Result<> await_ready() const {
    Result<> ready = wait_readable(report.get(), daemon_timeout)
                         ? ServiceControl::await(report.get(), title)
                         : fail("{} is not ready after {} s, and goes on trying", title, daemon_timeout.count());
    if (!ready && ready.error().remedy.empty()) {
      ready.error().remedy = "its log is " + log;
    }
    return ready;
  }
};

Result<StartingDaemon> start_daemon(std::string title, std::string log_path, Words arguments, const Words& options,
                                    const std::string& token = {}) {
  const Fd log = TRY(open_file(log_path, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW));
  Pipe report = TRY(make_pipe());
  Context context = capture_context();
  if (!token.empty()) {
    set_variable(context, "ALLOT_TOKEN", token);
  }
  extend(arguments, options);
  extend(arguments, {"--ready-fd", "3"});
  const Spawn spawn{.arguments = std::move(arguments),
                    .environment = std::move(context.environment),
                    .descriptors = {-1, log.get(), log.get(), report.write.get()},
                    .directory = "/",
                    .own_session = true};
  TRY(Process::start(spawn)).detach();
  return StartingDaemon{std::move(title), std::move(log_path), std::move(report.read)};
}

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
    if (wait_readable(process.get(), master_stop_timeout)) {
      return {};
    }
  }
  return fail("the master (pid {}) does not stop", pid);
}

class Background final : public Launcher {
 public:
  Background() : Launcher(ClusterDirectory::locate()) {}

  // Refuses a directory that is another user's, and then waits for any other `up`, `down` or `join` on it to finish.
  [[nodiscard]] Result<Fd> lock_directory() const override {
    TRY(check_owner(directory()));
    TRY(directory().create());
    const std::string path = path_from(directory().path(), "up.lock");
    Fd lock = TRY(open_file(path, O_RDWR | O_CREAT | O_NOFOLLOW));
    if (::flock(lock.get(), LOCK_EX) != 0) {
      return fail_errno("lock", path);
    }
    return lock;
  }

  [[nodiscard]] Result<bool> ensure_master(bool is_running,
                                           const std::optional<std::string>& site_text) const override {
    if (is_running) {
      return false;
    }
    // The master gets a copy of the text that was checked, since the original may have been a pipe.
    const std::string copy = path_from(directory().path(), "starting.toml");
    if (site_text) {
      TRY(replace_file(copy, *site_text, 0600));
    }
    const Result<StartingDaemon> master = start_daemon("the master", directory().master_log(),
                                                       {sibling_program("allot-master"), "--dir", directory().path()},
                                                       site_text ? Words{"--config", copy} : Words{});
    const Result<> ready = master ? master->await_ready() : fail(master.error());
    ::unlink(copy.c_str());
    return ready ? Result<bool>{true} : fail(ready.error());
  }

  [[nodiscard]] Result<LocalNodes> local_nodes(Client& client) const override { return local_nodes_of(client); }

  [[nodiscard]] Result<> start_workers(const Words& nodes, const std::string& token,
                                       const Words& options) const override {
    TRY(make_directories(directory().workers(), 0755));
    const std::vector<StartingDaemon> workers =
        TRY(try_transformed(nodes, [&](const std::string& node) { return start_worker(node, token, options); }));
    for (const StartingDaemon& worker : workers) {
      TRY(worker.await_ready());
    }
    for (const std::string& node : nodes) {
      TRY(replace_file(options_file(node), join(options, " "), 0644));
    }
    return {};
  }

  [[nodiscard]] Result<> join_as(const std::string& node, const std::string& token,
                                 const Words& options) const override {
    const Fd lock = TRY(lock_directory());
    if (const std::optional<pid_t> worker = live_daemon(directory().worker_files(node))) {
      return fail({.cause = fmt::format("the worker {} is running already (pid {})", node, *worker),
                   .remedy = "`allot down` stops it"});
    }
    return start_workers({node}, token, options);
  }

  [[nodiscard]] Result<std::string> enrol_standby(const std::string& token, const Words& options) const override {
    if (const auto daemon = live_daemon(directory().master_files()); daemon && is_idle_half_of_pair(directory())) {
      TRY(stop_master(*daemon));
    }
    return run_enrolment(directory(), token, options);
  }

  [[nodiscard]] Result<> resume_workers() const override {
    for (const std::string& node : nodes_with_state(directory())) {
      const Result<std::string> options = read_file(options_file(node));
      if (options && !has_live_worker(directory(), node)) {
        const StartingDaemon worker = TRY(start_worker(node, "", options->empty() ? Words{} : split(*options, ' ')));
        // It is ready only once it has a master, and there may be none yet.
        while (!has_live_worker(directory(), node)) {
          if (wait_readable(worker.report.get(), connection_check_interval)) {
            TRY(worker.await_ready());
            break;
          }
        }
      }
    }
    return {};
  }

  [[nodiscard]] Result<> stop() const override {
    const bool was_running = path_exists(directory().path()) && TRY(stop_all());
    print_line("{} in {}.", was_running ? "Stopped the cluster" : "No cluster is running",
               printable(directory().path()));
    return {};
  }

 private:
  [[nodiscard]] Result<StartingDaemon> start_worker(const std::string& node, const std::string& token,
                                                    const Words& options) const {
    return start_daemon("the worker " + node, directory().worker_log(node),
                        {sibling_program("allot-worker"), "--dir", directory().path(), "--name", node}, options, token);
  }

  [[nodiscard]] std::string options_file(const std::string& node) const {
    return directory().worker_state(node) + ".options";
  }

  [[nodiscard]] Result<bool> stop_all() const {
    const Fd lock = TRY(lock_directory());
    // A node that shares the master's directory stops its own worker, and leaves the master alone.
    const Result<> is_local = directory().check_master_is_local();
    if (!is_local && !path_exists(directory().relay_socket())) {
      return fail(is_local.error());
    }
    const std::optional<pid_t> master = is_local ? live_daemon(directory().master_files()) : std::nullopt;
    if (master) {
      TRY(stop_master(*master));
    }
    const Words nodes = nodes_with_state(directory());
    const bool had_workers =
        std::ranges::any_of(nodes, [&](const std::string& node) { return has_live_worker(directory(), node); });
    TRY(evict(directory(), nodes));
    return master || had_workers;
  }
};

}  // namespace

std::unique_ptr<Launcher> background_launcher() { return std::make_unique<Background>(); }

}  // namespace allot
