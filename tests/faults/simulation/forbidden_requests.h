#pragma once

#include <string>
#include <vector>

#include "tests/faults/simulation/clients.h"

namespace allot::faults {

// Keys that have been good for something.
struct MisusedKeys {
  std::string live_token;
  std::string expired_token;
  std::string revoked_token;  // with which the removed node had joined
  std::string removed_node;
};

// Tries one thing that must be refused, however often the master has restarted. The checker sees to it that a host
// which is no node gets nothing but refusals.
void try_forbidden_request(Environment& env, const MisusedKeys& keys, const std::vector<PlannedJob>& plans,
                           Clients& clients, SimulatedMaster& master);

}  // namespace allot::faults
