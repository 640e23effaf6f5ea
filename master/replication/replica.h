#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/model/error.h"
#include "common/model/standby.h"
#include "common/model/time.h"
#include "master/replication/messages.h"
#include "master/replication/replica_host.h"
#include "master/store/committer.h"
#include "master/store/tables.h"

namespace allot::replication {

enum class Role {
  master,
  asking,  // it was the master, and must first learn whether it still is
  standby,
  retired,  // it was the master until now: drop it, with all that was built on it, and start again from the disk
};

// What etcd held at some moment. It may be late, and may come twice.
struct Reading {
  std::optional<Term> term;  // none: there is no such key
  bool leased = false;       // a master is renewing its lease
};

// What is wanted of etcd. Trying a swap again, or late, does no harm, since terms only rise.
struct EtcdOrders {
  struct Swap {
    std::optional<Term> expected;
    Term desired;
    bool operator==(const Swap&) const = default;
  };

  SiteFailover failover;  // without members: nothing at all
  bool hold_lease = false;
  std::optional<Swap> swap;
  bool operator==(const EtcdOrders&) const = default;
};

// One host's part in keeping two copies of the store, without I/O. With no standby it only passes commits on.
// A turn is any number of events, advance(), and then, for a master, the core's turn and commit_then().
// Any call may throw StoreFailure, after which it is dropped as if it had retired.
class Replica final : public Committer {
 public:
  // Called with a sentence for the admin.
  using Promoted = std::function<void(const Result<std::string>& outcome)>;

  Replica(ReplicaHost& host, std::optional<Membership> membership, Time now);
  Replica(const Replica&) = delete;
  Replica& operator=(const Replica&) = delete;
  ~Replica() override;

  [[nodiscard]] Role role() const;
  [[nodiscard]] Term term() const;
  [[nodiscard]] const std::optional<Membership>& membership() const;

  // From the peer, whose key the caller has checked.
  void on_frame(std::string_view frame, Time now);
  // For a host with this key, if that was removed or replaced as the standby. It gives the frame to its on_frame().
  [[nodiscard]] std::optional<std::string> dismissal_of(const std::string& key) const;
  void on_reading(const Reading& reading, Time now);
  // A node has had a message of this term. That can only make promote() refuse.
  void on_witness(const Term& term);
  void advance(Time now);
  [[nodiscard]] std::optional<Time> wake_at() const;
  [[nodiscard]] EtcdOrders etcd_orders() const;

  // `then` is called once, from this or a later advance(), unless the replica is dropped first.
  void promote(bool force, Promoted then, Time now);
  // Before an orderly stop. It retires.
  void resign();

  // The rest is for the master.

  // For the core, which must write through nothing else.
  [[nodiscard]] Tables& tables();
  // `then` is called from this, or from a later advance(). It must not commit.
  void commit_then(Then then) override;
  // Whether a commit still waits for the standby.
  [[nodiscard]] bool is_waiting() const;
  // The site's. Say it in each turn, before the commit.
  void use_failover(const SiteFailover& failover);
  // Takes on a standby, in place of one that is away. `own` needs `self`, `peer`, the two keys and `listen`. Returns
  // what the standby is to know, once the next commit is through; it adds its own `secret_key` and `listen`.
  Result<Membership> enrol(Membership own, Time now);
  // It is done when membership() is empty.
  Result<> dismiss();
  [[nodiscard]] std::optional<StandbyView> standby() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace allot::replication
