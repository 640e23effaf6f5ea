#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "tests/faults/simulation/checker.h"

namespace allot::faults {

// The turns that changed the store, on either host. Each follows one other, so they form a tree, of which only one
// branch may ever be acted on. A store names its last turn in a row of its own, so this believes nothing that the
// replicas say. The checker hears of a turn's orders once that turn is known to stay.
class History {
 public:
  using TurnId = std::size_t;  // 0: before the first
  struct Turn {
    TurnId follows = 0;
    std::uint64_t epoch = 0;
    Time taken;
    std::vector<std::pair<std::string, link::Down>> orders;
  };

  History(const Environment& env, Checker& checker) : env_(env), checker_(checker) {}

  // Before it is committed.
  TurnId add(Turn turn);
  // A master has started on a store whose last turn is this one.
  void on_leading(std::uint64_t epoch, TurnId last);
  // The effects of a turn that was added are leaving its master.
  void on_let_out(TurnId id);
  // The same, for one that changed nothing.
  void on_let_out(const Turn& turn);

  [[nodiscard]] bool is_latest(std::uint64_t epoch) const { return epoch == epoch_; }

 private:
  void keep(TurnId id, std::uint64_t by_epoch);
  [[nodiscard]] bool includes(TurnId later, TurnId earlier) const;
  void tell_checker(const Turn& turn);

  const Environment& env_;
  Checker& checker_;
  std::vector<Turn> turns_{1};
  TurnId kept_ = 0;  // with all before it
  std::uint64_t epoch_ = 0;
  TurnId inherited_ = 0;  // by the first master of that epoch
};

}  // namespace allot::faults
