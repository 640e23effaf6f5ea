#include "master/daemon/membership_file.h"

#include <unistd.h>

#include "common/link/keys.h"
#include "common/model/try.h"
#include "common/protocol/codec.h"
#include "common/system/atomic_file.h"
#include "common/system/files.h"
#include "common/text/strings.h"

namespace allot {
namespace {

std::string membership_path(const ClusterDirectory& directory) { return directory.master_state() + "/member"; }

Result<> remove_durably(const std::string& path) {
  if (::unlink(path.c_str()) != 0 && errno != ENOENT) {
    return fail_errno("remove", path);
  }
  return sync_directory(parent_of(path));
}

}  // namespace

Result<std::optional<replication::Membership>> read_membership(const ClusterDirectory& directory) {
  const Result<std::string> bytes = read_file(membership_path(directory));
  if (!bytes && bytes.error().fault != Fault::not_found) {
    return fail(bytes.error());
  }
  const Result<std::string> peer = read_file(directory.peer_file());
  if (!bytes && !peer) {
    return std::nullopt;
  }
  auto membership = decode<replication::Membership>(bytes.value_or(""));
  if (!membership || membership->secret_key.size() != key_bytes || membership->cluster_key.size() != key_bytes) {
    return fail(Error{
        .cause = fmt::format("this host kept a cluster together with {}, and has lost its part of that",
                             trim(peer.value_or("another"))),
        .remedy = fmt::format("make that one the master, and then `allot join --standby` here; only if it is gone too, "
                              "remove {} and {}",
                              directory.peer_file(), membership_path(directory))});
  }
  return *std::move(membership);
}

Result<> save_membership(const ClusterDirectory& directory, const std::optional<replication::Membership>& membership) {
  if (!membership) {
    TRY(remove_durably(directory.standby_file()));
    TRY(remove_durably(directory.peer_file()));
    return remove_durably(membership_path(directory));
  }
  TRY(replace_file(membership_path(directory), encode(*membership), 0600, Survive::power_cut));
  const std::string peer = membership->peer.host + "\n";
  return read_file(directory.peer_file()).value_or("") == peer
             ? Result<>{}
             : replace_file(directory.peer_file(), peer, 0644, Survive::power_cut);
}

}  // namespace allot
