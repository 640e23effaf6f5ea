#pragma once

#include <string>
#include <vector>

#include "tests/faults/simulation/terminals.h"

namespace allot::faults {

// Keys that have been good for something.
struct StolenKeys {
  std::string live_token;
  std::string expired_token;
  std::string removed_node;
};

// Tries one thing that must be refused, however often the master has restarted. The referee sees to it that a host
// which is no node gets nothing but refusals.
void intrude(Storm& storm, const StolenKeys& keys, const std::vector<Wish>& wishes, Terminals& terminals,
             SimulatedMaster& master);

}  // namespace allot::faults
