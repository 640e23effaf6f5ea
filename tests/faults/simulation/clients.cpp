#include "tests/faults/simulation/clients.h"

#include "common/protocol/codec.h"

namespace allot::faults {

void Clients::ask(SimulatedNode* relay, Uid uid, RequestBody body, ReplyHandler handler) {
  connections_.push_back({.relay = relay, .uid = uid, .handler = std::move(handler)});
  send(connections_.size() - 1, std::move(body));
}

void Clients::ask_at_master(Uid uid, RequestBody body, ReplyHandler handler) {
  ask(nullptr, uid, std::move(body), std::move(handler));
}

void Clients::ask_at_a_node(Uid uid, RequestBody body, ReplyHandler handler) {
  ask(&any_own_node(), uid, std::move(body), std::move(handler));
}

void Clients::ask_anywhere(Uid uid, RequestBody body, ReplyHandler handler) {
  ask(env_.one_in(2) ? nullptr : &any_own_node(), uid, std::move(body), std::move(handler));
}

std::uint64_t Clients::present_life_of(const SimulatedNode* relay) const {
  return relay == nullptr ? master_.incarnation() : relay->relay_session();
}

std::optional<Clients::Id> Clients::connect(SimulatedNode* relay, Uid uid, ReplyHandler handler) {
  if (present_life_of(relay) == 0) {
    return std::nullopt;
  }
  connections_.push_back(
      {.relay = relay, .uid = uid, .handler = std::move(handler), .lasts_for = present_life_of(relay)});
  return connections_.size() - 1;
}

bool Clients::is_open(std::optional<Id> id) const {
  return id && !connections_[*id].is_closed && connections_[*id].lasts_for == present_life_of(connections_[*id].relay);
}

void Clients::send(Id id, RequestBody body) {
  const Connection& connection = connections_[id];
  const api::Request request{.body = std::move(body)};
  if (connection.relay == nullptr && connection.lasts_for) {
    master_.from_lasting_client(id, connection.uid, request);
  } else if (connection.relay == nullptr) {
    master_.from_client(id, connection.uid, request);
  } else {
    connection.relay->relay({.connection = id, .uid = connection.uid, .gid = Gid{100}, .frame = encode(request)});
  }
}

void Clients::close(Id id) {
  Connection& connection = connections_[id];
  if (is_open(id) && connection.relay == nullptr) {
    master_.close_client(id);
  } else if (is_open(id)) {
    connection.relay->close_client(id);
  }
  connection.is_closed = true;
}

void Clients::break_all() {
  for (Connection& connection : connections_) {
    connection.is_closed = true;
  }
}

void Clients::deliver(Id id, const api::Response& response) {
  Connection& connection = connections_.at(id);
  const bool is_unasked = std::exchange(connection.is_answered, true);
  require(connection.lasts_for || !is_unasked, Promise::steps_follow_their_client,
          "a client that has no step gets a message that it did not ask for");
  if (connection.handler && !connection.is_closed) {
    connection.handler(response);
  }
}

void Clients::deliver_replies() {
  for (const auto& [connection, response] : master_.take_replies()) {
    deliver(connection, response);
  }
  for (SimulatedNode& node : nodes_) {
    for (const link::Relayed& reply : node.take_replies()) {
      deliver(reply.connection, decode<api::Response>(reply.frame).value());
    }
  }
}

}  // namespace allot::faults
