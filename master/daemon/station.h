#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/local/listener.h"
#include "master/daemon/disk_and_peer.h"
#include "master/daemon/etcd_client.h"
#include "master/daemon/link_ports.h"
#include "master/daemon/service.h"
#include "master/daemon/waiting_workers.h"
#include "master/replication/replica.h"

namespace allot {

// All that is built on an open store: its replica, the link, and while this host is the master, the Service. It is
// dropped whole when the store fails or the master steps down, and built again from the disk: to everyone else that is
// a restart, which they already know how to survive.
class Station {
 public:
  // Throws StoreFailure, as every method may.
  Station(EventLoop& loop, StoreWithCopy stores, const std::optional<replication::Membership>& membership,
          DiskReserve& reserve, std::string boot_id, const MasterOptions& options);

  Result<> listen();
  // Makes what has been removed again, and opens a port that was taken.
  Result<> mend();

  // Fails unless this host is the master.
  Result<Master*> master();
  void on_client_frame(Listener& clients, ConnectionId connection, const Peer& peer, std::string_view frame);
  void on_client_closed(ConnectionId connection);

  void finish_turn(Listener& clients);
  [[nodiscard]] std::optional<Time> wake_at();
  [[nodiscard]] bool has_retired() const { return replica_.role() == replication::Role::retired; }
  // Before an orderly stop.
  void resign() { replica_.resign(); }

 private:
  std::string cluster_key();
  bool admits(const std::string& key);
  void on_link_frame(const std::string& address, const std::string& key, std::string_view frame);
  void on_link_gone(const std::string& address);
  Result<replication::Membership> enrol(const std::string& key, std::string_view request);
  void follow_role();
  void start_service();
  [[nodiscard]] Error why_not_serving() const;

  EventLoop& loop_;
  DiskReserve& reserve_;
  std::string boot_id_;
  const MasterOptions& options_;
  HostFacts facts_;
  DiskAndPeer host_;
  replication::Replica replica_;
  LinkPorts ports_;
  EtcdClient etcd_;
  WaitingWorkers waiting_{facts_.master_uid};
  bool has_heard_peer_ = false;
  std::optional<bool> noted_as_heard_;  // in the standby's file; none: there is no such file
  // Both leave at the end of the turn.
  std::vector<std::pair<std::string, std::string>> enrolments_;
  std::vector<std::pair<ConnectionId, api::Response>> promotions_;
  std::unique_ptr<Service> service_;
};

}  // namespace allot
