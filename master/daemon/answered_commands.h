#pragma once

#include <string>
#include <utility>
#include <vector>

#include "common/system/children.h"

namespace allot {

// Runs a command for each of the core's orders, and keeps its outcome for the next turn.
template <class Order>
class AnsweredCommands {
 public:
  struct Answer {
    Order order;
    Result<std::string> outcome;
  };

  [[nodiscard]] bool has_answers() const { return !answers_.empty(); }
  std::vector<Answer> take_answers() { return std::exchange(answers_, {}); }

 protected:
  explicit AnsweredCommands(EventLoop& loop) : commands_(loop) {}

  // A command that could not be prepared or started is answered too.
  void run(const Order& order, Result<BackgroundCommand> command) {
    const auto answer = [this, order](Result<std::string> outcome) { answers_.push_back({order, std::move(outcome)}); };
    if (!command) {
      answer(fail(command.error()));
      return;
    }
    command->on_end = answer;
    if (const Result<> started = commands_.start(*std::move(command)); !started) {
      answer(fail(started.error()));
    }
  }

 private:
  Children commands_;
  std::vector<Answer> answers_;
};

}  // namespace allot
