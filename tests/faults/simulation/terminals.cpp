#include "tests/faults/simulation/terminals.h"

#include "common/protocol/codec.h"

namespace allot::faults {

ConnectionId Terminals::connect(Hearer hearer) {
  hearers_.push_back(std::move(hearer));
  return ConnectionId{hearers_.size() - 1};
}

void Terminals::ask_at_master(Uid uid, Question question, Hearer hearer) {
  master_.from_client(connect(std::move(hearer)), uid, {.body = std::move(question)});
}

void Terminals::ask_at_a_node(Uid uid, Question question, Hearer hearer) {
  nodes_[storm_.below(nodes_.size())].relay({.connection = std::to_underlying(connect(std::move(hearer))),
                                             .uid = uid,
                                             .gid = Gid{100},
                                             .frame = encode(api::Request{.body = std::move(question)})});
}

void Terminals::ask_anywhere(Uid uid, Question question, Hearer hearer) {
  const auto ask = storm_.one_in(2) ? &Terminals::ask_at_master : &Terminals::ask_at_a_node;
  (this->*ask)(uid, std::move(question), std::move(hearer));
}

void Terminals::hear(ConnectionId connection, const api::Response& response) {
  if (const Hearer hearer = std::exchange(hearers_.at(std::to_underlying(connection)), {})) {
    hearer(response);
  }
}

void Terminals::hear_answers() {
  for (const auto& [connection, response] : master_.take_replies()) {
    hear(connection, response);
  }
  for (SimulatedNode& node : nodes_) {
    for (const link::Relayed& reply : node.take_replies()) {
      hear(ConnectionId{reply.connection}, decode<api::Response>(reply.frame).value());
    }
  }
}

}  // namespace allot::faults
