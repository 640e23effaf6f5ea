#pragma once

#include <functional>
#include <string>

#include "master/core/effects/port_orders.h"
#include "master/core/nodes/node_registry.h"

namespace allot {

struct JoinToken {
  api::IssuedToken issued;
  std::string key;  // by which the NodeRegistry knows it
};

// Makes and revokes the tokens with which workers join, and opens and closes the port that they lead to.
class JoinTokens {
 public:
  using Issued = std::function<void(const Result<JoinToken>& token, Time now)>;

  JoinTokens(Records& records, NodeRegistry& nodes, Host& host, PortOrders& ports)
      : records_(records), nodes_(nodes), host_(host), ports_(ports) {}

  // The token passes `grant` on. If it needs the port, `then` is called in a later turn.
  void issue(const api::IssueToken& terms, const Grant& grant, Time now, const Issued& then);
  [[nodiscard]] api::TokenList list(Time now) const;
  // All that are named, or none.
  Result<> revoke(const api::RevokeTokens& request);
  // Nothing says which tokens a host has seen, so these are all that would let it back in.
  void revoke_those_of(const Node& node);
  [[nodiscard]] Result<> check_for_standby(const std::string& key, Time now) const;
  // In its place, one that never leaves the standby's host admits a worker there.
  void spend_for_standby(const std::string& key, const std::string& worker_key, Time now);

  // `then` may be called in a later turn.
  void close_port(const std::function<void(const Result<>&)>& then);

 private:
  void revoke_if(const std::function<bool(const StoredToken&)>& test);
  void open_port(const std::string& wanted, const PortOrders::Done& then);
  JoinToken make(const api::IssueToken& terms, const Grant& grant, const std::string& port, Time now);

  Records& records_;
  NodeRegistry& nodes_;
  Host& host_;
  PortOrders& ports_;
};

}  // namespace allot
