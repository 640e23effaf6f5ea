#pragma once

#include <string>
#include <utility>

#include "master/core/effects/outbox.h"
#include "master/daemon/answered_commands.h"

namespace allot {

// Runs the submit commands of overflow. A worker's token is in a file that only we can read, and its script has just
// that file's name, since schedulers show scripts, arguments and environments to other people.
class OverflowSubmitter : public AnsweredCommands<ProvisionRequest> {
 public:
  // Commands run in `directory`, so that is where most schedulers put a worker's log.
  OverflowSubmitter(EventLoop& loop, std::string directory)
      : AnsweredCommands(loop), directory_(std::move(directory)) {}

  void submit(const ProvisionRequest& request) { run(request, prepare(request)); }
  // Removes the node's token and script. An outer job that starts after this ends at once.
  void withdraw(const std::string& node) const;

 private:
  [[nodiscard]] Result<BackgroundCommand> prepare(const ProvisionRequest& request) const;

  std::string directory_;
};

}  // namespace allot
