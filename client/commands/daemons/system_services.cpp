#include <thread>

#include "client/commands/daemons/daemons.h"
#include "client/commands/daemons/launcher.h"
#include "client/commands/daemons/standby.h"
#include "client/library/context.h"
#include "client/output/console.h"
#include "common/model/try.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/system/process.h"
#include "common/system/stopwatch.h"
#include "common/text/strings.h"

namespace allot {
namespace {

Result<> systemctl(const std::string& verb, const std::string& unit) {
  if (TRY(Process::start({.arguments = {"systemctl", "--quiet", verb, unit}})).wait() != 0) {
    return fail({.cause = fmt::format("systemd could not {} {}", verb, unit),
                 .remedy = fmt::format("see `journalctl -u {}`", unit)});
  }
  return {};
}

// The deb and the rpm have done so already, but a tarball or a wheel runs nothing when it is installed.
Result<> make_masters_user() {
  for (const Words& command :
       {Words{"systemd-sysusers", "allot.conf"}, Words{"systemd-tmpfiles", "--create", "allot.conf"}}) {
    if (TRY(Process::start({.arguments = command})).wait() != 0) {
      return fail("{} failed", command.front());
    }
  }
  return {};
}

// Before the unit starts, so that the token is never on disk and a refusal reaches whoever typed it.
Result<> enrol_node(const ClusterDirectory& directory, const std::string& node, const std::string& token) {
  Context context = capture_context();
  set_variable(context, "ALLOT_TOKEN", token);
  const Spawn spawn{
      .arguments = {sibling_program("allot-worker"), "--dir", directory.path(), "--name", node, "--enrol"},
      .environment = std::move(context.environment)};
  return TRY(Process::start(spawn)).wait() == 0 ? Result<>{} : fail("{} did not join", node);
}

// The file's other lines are the admin's.
Result<> save_worker_options(const Words& options) {
  const std::string path = "/etc/default/allot-worker";
  constexpr std::string_view lead = "WORKER_OPTIONS=";
  const std::string before = read_file(path).value_or("");
  std::string after;
  for (const std::string_view line : lines_of(before)) {
    after += trim(line).starts_with(lead) ? "" : fmt::format("{}\n", line);
  }
  after += fmt::format("{}\"{}\"\n", lead, join(options, " "));
  TRY(make_directories(parent_of(path), 0755));
  return replace_file(path, after, 0600, Survive::power_cut);
}

// Whatever it starts also starts at boot.
class SystemServices final : public Launcher {
 public:
  static constexpr const char* system_directory = "/var/lib/allot";

  SystemServices() : Launcher(ClusterDirectory{system_directory}) {}

  // systemd orders what is asked of a unit.
  [[nodiscard]] Result<Fd> lock_directory() const override { return Fd{}; }

  [[nodiscard]] Result<bool> ensure_master(bool /*is_running*/,
                                           const std::optional<std::string>& /*site_text*/) const override {
    if (!path_exists(directory().master_state()) && !list_directory(directory().workers()).empty()) {
      return fail({.cause = "this host is a node of a cluster whose master is elsewhere",
                   .remedy = fmt::format(
                       "`allot join` starts its worker; to leave that cluster, run `allot down` and remove {}",
                       directory().workers())});
    }
    TRY(make_masters_user());
    TRY(systemctl("enable", "allot-master"));
    TRY(systemctl("start", "allot-master"));
    return false;
  }

  [[nodiscard]] Result<LocalNodes> local_nodes(Client& /*client*/) const override {
    return LocalNodes{.names = {host_name()}};
  }

  // A running worker is restarted, which its jobs survive.
  [[nodiscard]] Result<> start_workers(const Words& nodes, const std::string& token,
                                       const Words& options) const override {
    invariant(nodes.size() == 1, "the worker's unit runs one node");
    TRY(enrol_node(directory(), nodes.front(), token));
    Words arguments{"--name", nodes.front()};
    arguments.insert(arguments.end(), options.begin(), options.end());
    TRY(save_worker_options(arguments));
    TRY(systemctl("enable", "allot-worker"));
    return systemctl("restart", "allot-worker");
  }

  [[nodiscard]] Error refer_to_log(Error error) const override {
    error.remedy = "see `journalctl -u allot-worker`";
    return error;
  }

  [[nodiscard]] Result<> join_as(const std::string& node, const std::string& token,
                                 const Words& options) const override {
    // Its commands would go to its own master, and its jobs come from another.
    if (!token.empty() && directory().master_host() == host_name() && !path_exists(directory().peer_file())) {
      return fail({.cause = "this host has a master of its own, which it joins without a token",
                   .remedy = "to move it to another cluster, follow \"Removing allot\" in the admin's guide first"});
    }
    TRY(start_workers({node}, token, options));
    for (const Stopwatch waited; waited.elapsed() < daemon_timeout;) {
      // Even a refusal has come from the master.
      if (const auto answer = Client{directory()}.call(api::DescribeCluster{});
          answer || answer.error().fault != Fault::unavailable) {
        return {};
      }
      std::this_thread::sleep_for(connection_check_interval);
    }
    return fail(refer_to_log({.cause = fmt::format("{} did not connect to the master", node)}));
  }

  [[nodiscard]] Result<std::string> enrol_standby(const std::string& token, const Words& options) const override {
    TRY(make_masters_user());
    // One that has lost its state keeps failing and starting again.
    if (is_idle_half_of_pair(directory()) || !live_daemon(directory().master_files())) {
      TRY(systemctl("stop", "allot-master"));
    }
    Words as_in_the_unit = options;
    as_in_the_unit.emplace_back("--shared");
    return run_enrolment(directory(), token, as_in_the_unit);
  }

  [[nodiscard]] Result<> resume_workers() const override {
    return nodes_with_state(directory()).empty() ? Result<>{} : systemctl("start", "allot-worker");
  }

  [[nodiscard]] Result<> stop() const override {
    TRY(systemctl("stop", "allot-master"));
    TRY(evict(directory(), nodes_with_state(directory())));  // while the worker can tell a master elsewhere
    TRY(systemctl("stop", "allot-worker"));
    print_line("Stopped allot's services and jobs on this host, until the next boot.");
    return {};
  }
};

}  // namespace

bool systemd_has_the_units() {
  if (!path_exists("/run/systemd/system")) {
    return false;
  }
  auto shown = Process::start({.arguments = {"systemctl", "cat", "allot-master.service"}, .descriptors = {-1, -1, -1}});
  return shown && shown->wait() == 0;
}

std::unique_ptr<Launcher> systemd_launcher() {
  const std::string named = ClusterDirectory::locate().path();
  const bool wants_another =
      environment_variable("ALLOT_DIR") && named != SystemServices::system_directory && named != "/run/allot";
  return own_uid() == root_uid && !wants_another && systemd_has_the_units() ? std::make_unique<SystemServices>()
                                                                            : nullptr;
}

}  // namespace allot
