#include "common/local/cluster_directory.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/local/daemon_lock.h"
#include "common/local/frame_socket.h"
#include "common/model/try.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/text/strings.h"

namespace allot {
namespace {

std::string state_home() {
  if (auto named = environment_variable("XDG_STATE_HOME")) {
    return *std::move(named);
  }
  if (const auto home = environment_variable("HOME")) {
    return *home + "/.local/state";
  }
  return find_account(own_uid()).value_or(Account{}).home + "/.local/state";
}

}  // namespace

ClusterDirectory ClusterDirectory::locate() {
  if (const auto named = environment_variable("ALLOT_DIR")) {
    return *parse(*named);
  }
  if (const std::string system = "/run/allot"; path_exists(system)) {
    return ClusterDirectory{system};
  }
  return ClusterDirectory{state_home() + "/allot"};
}

Result<ClusterDirectory> ClusterDirectory::parse(const std::string& path) {
  if (path.empty()) {
    return fail("the name is empty");
  }
  return ClusterDirectory{path.starts_with('/') ? path : path_from(current_directory().value_or("."), path)};
}

Result<> ClusterDirectory::create() const {
  TRY(make_directories(path_, own_uid() == root_uid ? 0755 : 0700));
  // Only a submission that sends files needs it, and that says so if it is missing.
  if (::mkdir(spool().c_str(), 0700) == 0) {
    ::chmod(spool().c_str(), 01777);
  }
  return {};
}

std::string ClusterDirectory::relay_socket() const { return fmt::format("{}/relay.{}.sock", path_, host_name()); }

std::string ClusterDirectory::epoch_file() const { return fmt::format("{}/relay.{}.epoch", path_, host_name()); }

std::string ClusterDirectory::master_host() const {
  return std::string{trim(read_file(master_host_file()).value_or(""))};
}

Result<> ClusterDirectory::check_master_is_local() const {
  const auto is_another = [](const std::string& host) { return !host.empty() && host != host_name(); };
  if (const std::string host = master_host(); is_another(host) && DaemonLock::holder(master_files())) {
    return fail({.cause = fmt::format("the master of {} is running on {}", path_, host),
                 .remedy = "start and stop it there; to add this host to it, use `allot join`"});
  }
  // A mount may keep locks to its own host, and a server drops those of a host that is only cut off.
  if (const std::string host{trim(read_file(master_claim_file()).value_or(""))}; is_another(host)) {
    return fail(
        {.cause = fmt::format("the master of {} was started on {}, and has not been stopped", path_, host),
         .remedy = fmt::format("start and stop it there; only if that host is down, remove {}", master_claim_file())});
  }
  return {};
}

std::string ClusterDirectory::client_socket() const {
  const bool is_direct =
      master_host() == host_name() && !(path_exists(epoch_file()) && connect_unix(relay_socket(), SOCK_NONBLOCK));
  return is_direct ? master_socket() : relay_socket();
}

bool ClusterDirectory::is_up() const {
  if (path_exists(client_socket())) {
    return true;
  }
  // A master that lives is about to make its socket and its host's file, or to make them again.
  const std::string host = master_host();
  return (host.empty() || host == host_name()) && DaemonLock::holder(master_files());
}

void ClusterDirectory::mark_down() const {
  if (const std::string socket = client_socket(); !connect_unix(socket)) {
    ::unlink(socket.c_str());
  }
}

}  // namespace allot
