#pragma once

#include "master/core/effects/outbox.h"
#include "master/daemon/answered_commands.h"

namespace allot {

// Runs the site's fence command in the background.
class Fencer : public AnsweredCommands<NodeCommand> {
 public:
  explicit Fencer(EventLoop& loop) : AnsweredCommands(loop) {}

  void fence(const NodeCommand& order);
};

}  // namespace allot
