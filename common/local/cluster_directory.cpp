#include "common/local/cluster_directory.h"

#include <unistd.h>

#include "common/local/frame_socket.h"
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

Result<> ClusterDirectory::create() const { return make_directories(path_, own_uid() == root_uid ? 0755 : 0700); }

std::string ClusterDirectory::relay_socket() const { return fmt::format("{}/relay.{}.sock", path_, host_name()); }

std::string ClusterDirectory::master_host() const {
  return std::string{trim(read_file(master_host_file()).value_or(""))};
}

std::string ClusterDirectory::client_socket() const {
  return master_host() == host_name() ? master_socket() : relay_socket();
}

bool ClusterDirectory::is_up() const { return path_exists(client_socket()); }

void ClusterDirectory::mark_down() const {
  if (const std::string socket = client_socket(); !connect_unix(socket)) {
    ::unlink(socket.c_str());
  }
}

}  // namespace allot
