#pragma once

#include <list>

#include "tests/faults/simulation/simulated_master.h"
#include "tests/faults/simulation/simulated_node.h"

namespace allot::faults {

// The site's fence command. It may fail, and is so slow that the node may be back before the cut, or before it returns.
class PowerSwitch {
 public:
  PowerSwitch(Environment& env, SimulatedMaster& master, Nodes& nodes) : env_(env), master_(master), nodes_(nodes) {}

  void run_tick();

 private:
  struct Command {
    Fence fence;
    Time due;
    bool has_cut = false;
  };

  // Whether the command is over.
  bool advance(Command& command);

  Environment& env_;
  SimulatedMaster& master_;
  Nodes& nodes_;
  std::list<Command> running_;
};

}  // namespace allot::faults
