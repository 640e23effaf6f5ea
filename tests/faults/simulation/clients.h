#pragma once

#include <deque>
#include <functional>
#include <vector>

#include "tests/faults/simulation/simulated_master.h"
#include "tests/faults/simulation/simulated_node.h"

namespace allot::faults {

// Everyone's connections: to the master, or to a worker that relays. An answer may never come.
class Clients {
 public:
  using ReplyHandler = std::function<void(const api::Response&)>;
  using RequestBody = decltype(api::Request::body);

  Clients(Environment& env, SimulatedMaster& master, std::deque<SimulatedNode>& nodes)
      : env_(env), master_(master), nodes_(nodes) {}

  void ask_at_master(Uid uid, RequestBody body, ReplyHandler handler = {});
  void ask_at_a_node(Uid uid, RequestBody body, ReplyHandler handler);
  void ask_anywhere(Uid uid, RequestBody body, ReplyHandler handler = {});
  void deliver_replies();

 private:
  ConnectionId connect(ReplyHandler handler);
  void deliver(ConnectionId connection, const api::Response& response);

  Environment& env_;
  SimulatedMaster& master_;
  std::deque<SimulatedNode>& nodes_;
  std::vector<ReplyHandler> handlers_;  // by connection
};

}  // namespace allot::faults
