#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "master/scheduler/shares/share_tree.h"

namespace allot::scheduling {

// Whose turn it is among some leaves. At each level of the tree it is the one with the least usage for its shares.
// What is running counts as if it would go on for `horizon`, so each start moves its owner back at once.
class FairShareHeap {
 public:
  FairShareHeap(const ShareTree& tree, Time now, Duration horizon);

  // All before the first call of current(). The lower `tie_break` goes first among equals.
  void enter(BranchIndex leaf, std::uint64_t tie_break);

  [[nodiscard]] std::optional<BranchIndex> current();
  // The current leaf has been charged, or wants no more turns.
  void charged() { move_on(false); }
  void leave() { move_on(true); }

 private:
  struct Child {
    double usage_per_share = 0;
    std::uint64_t tie_break = 0;
    BranchIndex branch = 0;

    auto operator<=>(const Child&) const = default;
  };
  struct Siblings {
    std::vector<Child> heap;  // of the children, the least first
    bool entered = false;
  };

  [[nodiscard]] double usage_per_share_of(BranchIndex branch) const;
  void move_on(bool leaving);

  const ShareTree& tree_;
  Time now_;
  double horizon_;
  std::vector<Siblings> siblings_;  // by branch
};

}  // namespace allot::scheduling
