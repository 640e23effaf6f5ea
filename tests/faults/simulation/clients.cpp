#include "tests/faults/simulation/clients.h"

#include "common/protocol/codec.h"

namespace allot::faults {

ConnectionId Clients::connect(ReplyHandler handler) {
  handlers_.push_back(std::move(handler));
  return ConnectionId{handlers_.size() - 1};
}

void Clients::ask_at_master(Uid uid, RequestBody body, ReplyHandler handler) {
  master_.from_client(connect(std::move(handler)), uid, {.body = std::move(body)});
}

void Clients::ask_at_a_node(Uid uid, RequestBody body, ReplyHandler handler) {
  nodes_[env_.below(nodes_.size())].relay({.connection = std::to_underlying(connect(std::move(handler))),
                                           .uid = uid,
                                           .gid = Gid{100},
                                           .frame = encode(api::Request{.body = std::move(body)})});
}

void Clients::ask_anywhere(Uid uid, RequestBody body, ReplyHandler handler) {
  const auto ask = env_.one_in(2) ? &Clients::ask_at_master : &Clients::ask_at_a_node;
  (this->*ask)(uid, std::move(body), std::move(handler));
}

void Clients::deliver(ConnectionId connection, const api::Response& response) {
  if (const ReplyHandler handler = std::exchange(handlers_.at(std::to_underlying(connection)), {})) {
    handler(response);
  }
}

void Clients::deliver_replies() {
  for (const auto& [connection, response] : master_.take_replies()) {
    deliver(connection, response);
  }
  for (SimulatedNode& node : nodes_) {
    for (const link::Relayed& reply : node.take_replies()) {
      deliver(ConnectionId{reply.connection}, decode<api::Response>(reply.frame).value());
    }
  }
}

}  // namespace allot::faults
