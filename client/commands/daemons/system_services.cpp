#include "client/commands/daemons/system_services.h"

#include "client/library/context.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/system/process.h"
#include "common/text/strings.h"
#include "common/vocabulary/try.h"

namespace allot {
namespace {

Result<> systemctl(const std::string& verb, const std::string& unit) {
  if (TRY(Process::start({.arguments = {"systemctl", "--quiet", verb, unit}})).wait() != 0) {
    return fail({.cause = fmt::format("systemd could not {} {}", verb, unit),
                 .remedy = fmt::format("see `journalctl -u {}`", unit)});
  }
  return {};
}

bool systemd_has_the_units() {
  if (!path_exists("/run/systemd/system")) {
    return false;
  }
  auto shown = Process::start({.arguments = {"systemctl", "cat", "allot-master.service"}, .descriptors = {-1, -1, -1}});
  return shown && shown->wait() == 0;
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

}  // namespace

std::optional<SystemServices> SystemServices::find() {
  const SystemServices services;
  const std::string named = ClusterDirectory::locate().path();
  const bool wants_another =
      environment_variable("ALLOT_DIR") && named != services.directory_.path() && named != "/run/allot";
  return own_uid() == root_uid && !wants_another && systemd_has_the_units() ? std::optional{services} : std::nullopt;
}

Result<> SystemServices::start_master() const {
  if (!path_exists(directory_.master_state()) && !list_directory(directory_.workers()).empty()) {
    return fail(
        {.cause = "this host is a node of a cluster whose master is elsewhere",
         .remedy = fmt::format("`allot join` starts its worker; to leave that cluster, run `allot down` and remove {}",
                               directory_.workers())});
  }
  TRY(systemctl("enable", "allot-master"));
  return systemctl("start", "allot-master");
}

Result<> SystemServices::start_worker(const std::string& node, const std::string& token, Words options) const {
  TRY(enrol_node(directory_, node, token));
  options.insert(options.begin(), {"--name", node});
  TRY(save_worker_options(options));
  TRY(systemctl("enable", "allot-worker"));
  return systemctl("restart", "allot-worker");
}

Result<> SystemServices::stop() {
  TRY(systemctl("stop", "allot-master"));
  return systemctl("stop", "allot-worker");
}

}  // namespace allot
