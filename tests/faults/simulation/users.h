#pragma once

#include <vector>

#include "tests/faults/simulation/terminals.h"

namespace allot::faults {

// Submit until they are answered, meddle with their jobs while the storm lasts, and then undo what holds work up.
class Users {
 public:
  Users(Storm& storm, Terminals& terminals, std::vector<Wish>& wishes, const Referee& referee)
      : storm_(storm), terminals_(terminals), wishes_(wishes), referee_(referee) {}

  void live_a_tick();
  [[nodiscard]] bool are_answered() const;

 private:
  void submit(Wish& wish);
  void on_submitted(Wish& wish, const api::Response& response);
  void meddle(Wish& wish);
  void cancel(Wish& wish);
  void release(Wish& wish);
  void look_up(const Wish& wish);

  Storm& storm_;
  Terminals& terminals_;
  std::vector<Wish>& wishes_;
  const Referee& referee_;
};

}  // namespace allot::faults
