#include "tests/faults/simulation/power_switch.h"

#include <algorithm>

namespace allot::faults {

void PowerSwitch::run_tick() {
  for (Fence& fence : master_.take_fences()) {
    running_.push_back({.fence = std::move(fence), .due = env_.within(5s)});
  }
  for (auto command = running_.begin(); command != running_.end();) {
    command = env_.now() >= command->due && advance(*command) ? running_.erase(command) : std::next(command);
  }
}

bool PowerSwitch::advance(Command& command) {
  if (command.has_cut) {
    env_.count("node fenced");
    command.fence.report(std::string{});
    return true;
  }
  if (env_.injects_faults() && env_.one_in(3)) {
    env_.count("fence failed");
    command.fence.report(fail("the switch does not answer"));
    return true;
  }
  const auto node = std::ranges::find(nodes_, command.fence.node, &SimulatedNode::address);
  require(node != nodes_.end(), Promise::overflow_keeps_its_limits, "{} is fenced, and is not ours",
          command.fence.node);
  if (!node->is_gone()) {
    node->reboot();
  }
  command.has_cut = true;
  command.due = env_.within(20s);
  return false;
}

}  // namespace allot::faults
