#include "master/daemon/disk_and_peer.h"

#include "common/system/host.h"
#include "common/system/log.h"
#include "master/daemon/membership_file.h"

namespace allot {

Tables& DiskAndPeer::begin_copy() {
  stores_.begin_copy();
  return stores_.copy();
}

void DiskAndPeer::commit_copy() {
  if (!reserve_.admits(0)) {
    throw StoreFailure{
        fmt::format("there is no room in {} for a copy of the master's store", directory_.master_state())};
  }
  stores_.copy().commit();
}

void DiskAndPeer::install_copy(bool keep_old) {
  if (const std::string kept = stores_.install_copy(keep_old); !kept.empty()) {
    allot::log::warning("this host's store may have jobs that the master's lacks, and is kept in {}", kept);
  }
}

void DiskAndPeer::save(const std::optional<replication::Membership>& membership) {
  or_store_failure(save_membership(directory_, membership));
  link_to_peer(membership);
}

void DiskAndPeer::link_to_peer(const std::optional<replication::Membership>& membership) {
  if (!membership || membership->dismissed) {
    peer_.reset();
  } else if (!peer_ || peer_->peer_key() != membership->peer.key) {
    peer_ = or_store_failure(PeerLink::open(loop_, *membership));
  }
}

void DiskAndPeer::send(std::string frame) {
  if (peer_) {
    peer_->send(frame);
  }
}

std::uint64_t DiskAndPeer::random_number() { return allot::random_number(); }

void DiskAndPeer::log(const std::string& line) { allot::log::info("{}", line); }

}  // namespace allot
