#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "common/system/children.h"
#include "master/core/effects/outbox.h"

namespace allot {

// Runs sendmail in the background, so that a slow one never stalls the master.
class Mailer {
 public:
  struct Answer {
    std::uint64_t id = 0;
    Result<std::string> outcome;
  };

  // `stand_in` is run in place of the system's sendmail, but not of one that the site file names.
  Mailer(EventLoop& loop, std::optional<std::string> stand_in) : stand_in_(std::move(stand_in)), commands_(loop) {}

  void deliver(Delivery delivery);

  [[nodiscard]] bool has_answers() const { return !answers_.empty(); }
  std::vector<Answer> take_answers() { return std::exchange(answers_, {}); }

 private:
  std::optional<std::string> stand_in_;
  Children commands_;
  std::vector<Answer> answers_;
};

}  // namespace allot
