#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "master/etcd/calls.h"
#include "master/replication/replica.h"

namespace allot::etcd {

// When to call etcd, and which member, for a replica's orders. It has no I/O. It never waits for an answer: a member
// that has not given one by the next call is passed over, and its answer still counts if no later one has come.
class Poller {
 public:
  static constexpr Duration interval = std::chrono::milliseconds{400};

  explicit Poller(std::string cluster) : cluster_(std::move(cluster)) {}

  // Call it in every turn. The lease is renewed only so.
  std::optional<Call> advance(const replication::EtcdOrders& orders, Time now);
  std::optional<replication::Reading> on_answer(const Answer& answer, Time now);
  [[nodiscard]] std::optional<Time> wake_at() const;
  // What is wrong with each member, once none has answered for some seconds. Else it is empty.
  [[nodiscard]] std::string outage() const;

 private:
  struct Made {
    std::size_t member = 0;
    Time at;
  };

  std::string cluster_;
  replication::EtcdOrders orders_;
  std::vector<std::string> failures_;  // the latest of each member
  std::size_t member_ = 0;
  std::uint64_t last_id_ = 0;
  std::map<std::uint64_t, Made> unanswered_;
  std::size_t calls_since_answer_ = 0;
  Time due_;
};

}  // namespace allot::etcd
