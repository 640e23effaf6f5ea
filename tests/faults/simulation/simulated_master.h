#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "master/handlers/master.h"
#include "tests/faults/simulation/checker.h"
#include "tests/faults/simulation/disk.h"
#include "tests/faults/simulation/network.h"
#include "tests/support/fake_host.h"

namespace allot::faults {

// The real master's core, in a shell that may die at any point of a turn. A turn is taken only when something has come
// or the core asked for one, so a wake-up that it forgets leaves work undone.
class SimulatedMaster {
 public:
  SimulatedMaster(Disk& disk, Environment& env, Network& network, Checker& checker)
      : disk_(disk), env_(env), network_(network), checker_(checker) {}

  // These are lost while it is down.
  void from_client(ConnectionId connection, Uid uid, const api::Request& request);
  void from_worker(const std::string& address, const std::string& key, const link::Up& message);

  // Returns whether it has just died.
  bool run_tick();
  std::vector<Outbox::Reply> take_replies() { return std::exchange(replies_, {}); }

 private:
  void take_turn();
  void die_by_chance(const char* when);

  Disk& disk_;
  Environment& env_;
  Network& network_;
  Checker& checker_;
  FakeHost host_;
  std::optional<Master> core_;
  Time due_;
  std::vector<std::function<void()>> events_;
  std::vector<Outbox::Reply> replies_;
};

}  // namespace allot::faults
