#pragma once

#include "master/core/effects/outbox.h"
#include "master/daemon/answered_commands.h"

namespace allot {

// A command line of the site file, for /bin/sh in the master's environment and with these variables.
BackgroundCommand site_command(const std::string& line, const Labels& variables, Duration timeout);

// Runs the commands that fence a node, put it to sleep and wake it.
class NodeCommands : public AnsweredCommands<NodeCommand> {
 public:
  explicit NodeCommands(EventLoop& loop) : AnsweredCommands(loop) {}

  void start(const NodeCommand& order) {
    run(order, site_command(order.command, {{"ALLOT_NODE", order.node}}, order.timeout));
  }
};

}  // namespace allot
