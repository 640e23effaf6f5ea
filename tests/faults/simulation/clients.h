#pragma once

#include <deque>
#include <functional>
#include <optional>

#include "tests/faults/simulation/simulated_master.h"
#include "tests/faults/simulation/simulated_node.h"

namespace allot::faults {

// Everyone's connections: to the master, or to a worker that relays. A reply may never come.
class Clients {
 public:
  using ReplyHandler = std::function<void(const api::Response&)>;
  using RequestBody = decltype(api::Request::body);
  using Id = std::size_t;

  Clients(Environment& env, SimulatedMaster& master, Nodes& nodes) : env_(env), master_(master), nodes_(nodes) {}

  // One request, on a connection of its own.
  void ask_at_master(Uid uid, RequestBody body, ReplyHandler handler = {});
  void ask_at_a_node(Uid uid, RequestBody body, ReplyHandler handler);
  void ask_anywhere(Uid uid, RequestBody body, ReplyHandler handler = {});

  // A lasting connection, through `relay` unless that is null. None while the daemon takes no clients.
  std::optional<Id> connect(SimulatedNode* relay, Uid uid, ReplyHandler handler);
  [[nodiscard]] bool is_open(std::optional<Id> id) const;
  void send(Id id, RequestBody body);
  void close(Id id);

  SimulatedNode& any_own_node() { return nodes_[env_.below(own_nodes)]; }
  void deliver_replies();
  // Replies that are still on their way are ignored.
  void break_all();

 private:
  struct Connection {
    SimulatedNode* relay = nullptr;
    Uid uid{};
    ReplyHandler handler;
    std::optional<std::uint64_t> lasts_for;  // this incarnation of the master, or this session of the relay
    bool is_answered = false;
    bool is_closed = false;
  };

  [[nodiscard]] std::uint64_t present_life_of(const SimulatedNode* relay) const;
  void ask(SimulatedNode* relay, Uid uid, RequestBody body, ReplyHandler handler);
  void deliver(Id id, const api::Response& response);

  Environment& env_;
  SimulatedMaster& master_;
  Nodes& nodes_;
  std::deque<Connection> connections_;
};

}  // namespace allot::faults
