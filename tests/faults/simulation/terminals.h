#pragma once

#include <deque>
#include <functional>
#include <vector>

#include "tests/faults/simulation/simulated_master.h"
#include "tests/faults/simulation/simulated_node.h"

namespace allot::faults {

// Everyone's connections: to the master, or to a worker that relays. An answer may never come.
class Terminals {
 public:
  using Hearer = std::function<void(const api::Response&)>;
  using Question = decltype(api::Request::body);

  Terminals(Storm& storm, SimulatedMaster& master, std::deque<SimulatedNode>& nodes)
      : storm_(storm), master_(master), nodes_(nodes) {}

  void ask_at_master(Uid uid, Question question, Hearer hearer = {});
  void ask_at_a_node(Uid uid, Question question, Hearer hearer);
  void ask_anywhere(Uid uid, Question question, Hearer hearer = {});
  void hear_answers();

 private:
  ConnectionId connect(Hearer hearer);
  void hear(ConnectionId connection, const api::Response& response);

  Storm& storm_;
  SimulatedMaster& master_;
  std::deque<SimulatedNode>& nodes_;
  std::vector<Hearer> hearers_;  // by connection
};

}  // namespace allot::faults
