#pragma once

#include <optional>

#include "master/replication/follower.h"
#include "master/replication/local_state.h"

// When a standby may become the master.
namespace allot::replication {

// How much its store is known to hold of what was acknowledged.
enum class Proof {
  certain,   // the master has handed over, or etcd has vouched
  presumed,  // nothing says otherwise, but a master that was cut off may have gone on alone
  none,
};

struct PromotionRequest {
  bool force = false;
  Time since;
  Replica::Promoted then;
};

// `witnessed` is the latest term that a node has told of.
class Promotion {
 public:
  Promotion(const LocalState& local, const Follower& follower, const Term& witnessed, Time now)
      : local_(local), follower_(follower), witnessed_(witnessed), now_(now) {}

  // The term that follows that of its store.
  [[nodiscard]] Term next_term() const;
  // What to ask of etcd. `is_asked`: by an admin, so the lease does not matter.
  [[nodiscard]] std::optional<EtcdOrders::Swap> claim(bool is_asked) const;
  [[nodiscard]] bool has_won_claim() const;

  // None: it is too early to say.
  [[nodiscard]] std::optional<Result<Proof>> judge(const PromotionRequest& request) const;

 private:
  [[nodiscard]] bool is_next_to_lead() const;
  [[nodiscard]] bool is_candidate() const;
  [[nodiscard]] Result<Proof> weigh_copy() const;

  const LocalState& local_;
  const Follower& follower_;
  const Term& witnessed_;
  Time now_;
};

}  // namespace allot::replication
