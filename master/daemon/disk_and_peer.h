#pragma once

#include <memory>

#include "common/local/cluster_directory.h"
#include "master/daemon/peer_link.h"
#include "master/replication/replica_host.h"
#include "master/store/disk_reserve.h"
#include "master/store/store_with_copy.h"

namespace allot {

// What a daemon's Replica works with.
class DiskAndPeer final : public replication::ReplicaHost {
 public:
  DiskAndPeer(EventLoop& loop, ClusterDirectory directory, StoreWithCopy stores, DiskReserve& reserve)
      : loop_(loop), directory_(std::move(directory)), stores_(std::move(stores)), reserve_(reserve) {}

  // Null without a peer.
  [[nodiscard]] PeerLink* peer() const { return peer_.get(); }

  Tables& store() override { return stores_.store(); }
  bool commit() override { return stores_.store().commit(); }
  [[nodiscard]] bool has(Table table) const override { return Store::has(table); }

  Tables& begin_copy() override;
  void commit_copy() override;
  void drop_copy() override { stores_.drop_copy(); }
  void install_copy(bool keep_old) override;

  void save(const std::optional<replication::Membership>& membership) override;
  void link_to_peer(const std::optional<replication::Membership>& membership);

  void send(std::string frame) override;
  std::uint64_t random_number() override;
  void log(const std::string& line) override;

 private:
  EventLoop& loop_;
  ClusterDirectory directory_;
  StoreWithCopy stores_;
  DiskReserve& reserve_;
  std::unique_ptr<PeerLink> peer_;
};

}  // namespace allot
