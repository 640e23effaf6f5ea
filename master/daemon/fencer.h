#pragma once

#include <string>
#include <utility>
#include <vector>

#include "common/system/children.h"
#include "master/core/effects/outbox.h"

namespace allot {

// Runs the site's fence command in the background.
class Fencer {
 public:
  struct Answer {
    FenceOrder order;
    Result<std::string> outcome;
  };

  explicit Fencer(EventLoop& loop) : commands_(loop) {}

  void fence(const FenceOrder& order);

  [[nodiscard]] bool has_answers() const { return !answers_.empty(); }
  std::vector<Answer> take_answers() { return std::exchange(answers_, {}); }

 private:
  Children commands_;
  std::vector<Answer> answers_;
};

}  // namespace allot
