#pragma once

#include <optional>
#include <string>
#include <utility>

#include "master/core/effects/outbox.h"
#include "master/daemon/answered_commands.h"

namespace allot {

// Runs sendmail and allot-post in the background, so that a slow one never stalls the master.
class Sender : public AnsweredCommands<std::uint64_t> {
 public:
  // `stand_in` is run in place of the system's sendmail, but not of one that the site file names.
  Sender(EventLoop& loop, std::optional<std::string> stand_in)
      : AnsweredCommands(loop), stand_in_(std::move(stand_in)) {}

  void deliver(Delivery delivery);

 private:
  std::optional<std::string> stand_in_;
};

}  // namespace allot
