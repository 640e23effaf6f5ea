#pragma once

#include <array>
#include <optional>
#include <string>

#include "master/etcd/calls.h"
#include "tests/faults/simulation/environment.h"

namespace allot::faults {

// One etcd of three members, as allot-etcd shows it. It is linearizable while it has a quorum, and silent otherwise.
class SimulatedEtcd {
 public:
  static constexpr std::size_t members = 3;

  SimulatedEtcd(Environment& env, char name) : env_(env), name_(name) {}

  [[nodiscard]] std::string url_of(std::size_t member) const { return fmt::format("http://{}{}:2379", name_, member); }
  [[nodiscard]] bool has_member(const std::string& url) const { return member_at(url) < members; }
  [[nodiscard]] const std::optional<Term>& term() const { return term_; }

  // None: the member hangs.
  std::optional<etcd::Answer> serve(const etcd::Call& call);

  void lose_member(Time until) { down_until_.at(env_.below(members)) = until; }
  // The next leader prolongs the lease.
  void lose_leader(Time until);
  void wipe();

 private:
  [[nodiscard]] std::size_t member_at(const std::string& url) const;

  Environment& env_;
  char name_;
  std::optional<Term> term_;
  Time lease_ends_;
  std::array<Time, members> down_until_{};
  Time leaderless_until_;
};

}  // namespace allot::faults
