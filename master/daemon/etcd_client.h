#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/system/children.h"
#include "master/etcd/poller.h"

namespace allot {

// Carries a replica's orders to etcd through allot-etcd, which runs only while there are any.
class EtcdClient {
 public:
  // The cluster's public key tells it from others in the same etcd. `certificates` is the folder for allot-etcd.
  EtcdClient(EventLoop& loop, std::string_view cluster_key, std::string certificates);

  // In every turn, take the readings first and then say what is wanted.
  std::vector<replication::Reading> take_readings(Time now);
  void want(const replication::EtcdOrders& orders, Time now);
  [[nodiscard]] std::optional<Time> wake_at() const { return poller_.wake_at(); }

 private:
  Result<> send(const etcd::Call& call);
  Result<> start();
  void stop();

  EventLoop& loop_;
  std::string certificates_;
  etcd::Poller poller_;
  Children program_;
  Fd line_;
  EventLoop::Watch watch_;
  bool has_told_of_outage_ = false;
};

}  // namespace allot
