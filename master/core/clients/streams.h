#pragma once

#include <string>

#include "common/protocol/link.h"
#include "master/core/clients/clients.h"
#include "master/core/effects/host.h"
#include "master/core/effects/outbox.h"
#include "master/core/effects/port_orders.h"
#include "master/core/nodes/node_registry.h"

namespace allot {

// Introduces the two ends of a stream to each other, and keeps nothing of it. A host is named by its node, and the
// master's own by nothing, as in ClientId::via.
class Streams {
 public:
  Streams(NodeRegistry& nodes, Clients& clients, Host& host, PortOrders& ports, Outbox& outbox)
      : nodes_(nodes), clients_(clients), host_(host), ports_(ports), outbox_(outbox) {}

  // Whether something on that host can act as that user. Fault::unavailable if it is only away.
  [[nodiscard]] Result<> check_host(const std::string& host, Uid owner) const;
  // Replies with the caller's pass, once the relay expects the stream.
  Result<> open(const ClientId& caller, const std::string& host, link::Serve serve);
  // For a service without a caller. Nothing says whether it was carried out.
  Result<> order(const std::string& host, link::Serve serve);

  // Starts the relay, and gives its TCP port in a later turn.
  void find_relay_port(Uid asker, PortOrders::Done then);

 private:
  // Null: the master itself.
  [[nodiscard]] Result<const Node*> server_on(const std::string& host, Uid owner) const;
  [[nodiscard]] Result<std::string> relay_address_for(const Node* node, const std::string& port) const;
  Result<api::StreamPass> introduce(const ClientId& caller, const std::string& host, link::Serve serve,
                                    const std::string& port);
  void send(const Node* server, link::Serve serve);

  NodeRegistry& nodes_;
  Clients& clients_;
  Host& host_;
  PortOrders& ports_;
  Outbox& outbox_;
  std::map<Uid, int> opening_;
};

}  // namespace allot
