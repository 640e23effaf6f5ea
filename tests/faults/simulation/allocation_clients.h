#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "tests/faults/simulation/step_clients.h"
#include "tests/faults/simulation/users.h"

namespace allot::faults {

// Clients that submit an allocation and hold it for a while, as `salloc` does. An allocation has no end of its own.
class AllocationClients {
 public:
  AllocationClients(Environment& env, Clients& clients, const Checker& checker, Users& users, const StepClients& steps)
      : env_(env), clients_(clients), checker_(checker), users_(users), steps_(steps) {}

  void add(PlannedJob& plan);
  void run_tick();
  // After the users have forgotten the ids that the backup may lack.
  void on_restore();

 private:
  struct Client {
    PlannedJob* plan = nullptr;
    SimulatedNode* relay = nullptr;
    std::optional<HeldConnection> connection;  // none once it has left
    Time leaves = Time::max();
    bool waits_for_steps = false;
    bool is_attached = false;
  };

  void start(Client& client);
  void act(Client& client);
  void on_reply(Client& client, const api::Response& response);
  static void leave(Client& client);

  Environment& env_;
  Clients& clients_;
  const Checker& checker_;
  Users& users_;
  const StepClients& steps_;
  std::deque<Client> all_;
};

}  // namespace allot::faults
