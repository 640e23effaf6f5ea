#pragma once

#include <optional>

#include "tests/faults/simulation/clients.h"

namespace allot::faults {

// The connection by which a client holds an allocation or a step. After a daemon's restart most clients make a new one,
// some only after more than the minute that the master allows, and some never.
class HeldConnection {
 public:
  HeldConnection(Environment& env, Clients& clients, const Checker& checker, SimulatedNode* relay, Uid uid);

  // Call it every tick. Returns whether the connection is new, so that the client must say what it holds.
  bool keep_up(const Clients::ReplyHandler& handler);
  // The master has answered that.
  void confirm() { absent_since_.reset(); }
  void send(Clients::RequestBody body);
  void close();

  [[nodiscard]] bool is_open() const { return clients_.is_open(id_); }
  [[nodiscard]] bool is_relayed() const { return relay_ != nullptr; }
  [[nodiscard]] bool never_returns() const { return next_try_ == Time::max(); }
  // Whether the master has had the right, at any time, to take the client for gone.
  [[nodiscard]] bool may_be_given_up() const;

 private:
  Environment& env_;
  Clients& clients_;
  const Checker& checker_;
  SimulatedNode* relay_;
  Uid uid_;
  std::optional<Clients::Id> id_;
  std::optional<Time> first_opened_;
  std::optional<Time> absent_since_;
  Time next_try_;
  bool stayed_away_ = false;
};

}  // namespace allot::faults
