#pragma once

#include <string>
#include <utility>
#include <vector>

#include "common/system/children.h"
#include "master/core/effects/outbox.h"

namespace allot {

// Runs the submit commands of overflow. A worker's token is in a file that only we can read, and its script has just
// that file's name, since schedulers show scripts, arguments and environments to other people.
class OverflowSubmitter {
 public:
  struct Answer {
    ProvisionRequest request;
    Result<std::string> outcome;
  };

  // Commands run in `directory`, so that is where most schedulers put a worker's log.
  OverflowSubmitter(EventLoop& loop, std::string directory) : directory_(std::move(directory)), commands_(loop) {}

  void submit(const ProvisionRequest& request);
  // Removes the node's token and script. An outer job that starts after this ends at once.
  void withdraw(const std::string& node) const;

  [[nodiscard]] bool has_answers() const { return !answers_.empty(); }
  std::vector<Answer> take_answers() { return std::exchange(answers_, {}); }

 private:
  Result<> start(const ProvisionRequest& request);

  std::string directory_;
  Children commands_;
  std::vector<Answer> answers_;
};

}  // namespace allot
