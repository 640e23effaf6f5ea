#include "master/scheduler/shares/turns.h"

#include <algorithm>
#include <functional>

namespace allot::scheduling {

Turns::Turns(const ShareTree& tree, Time now, Duration horizon)
    : tree_(tree), now_(now), horizon_(in_seconds(horizon)) {}

void Turns::enter(BranchIndex leaf, std::uint64_t tie_break) {
  contests_.resize(tree_.size());
  for (BranchIndex branch = leaf; branch != ShareTree::root && !std::exchange(contests_[branch].entered, true);
       branch = tree_[branch].parent) {
    auto& heap = contests_[tree_[branch].parent].heap;
    heap.push_back({standing_of(branch), tie_break, branch});
    std::ranges::push_heap(heap, std::greater{});
  }
}

std::optional<BranchIndex> Turns::current() {
  BranchIndex branch = ShareTree::root;
  while (branch < contests_.size() && !contests_[branch].heap.empty()) {
    branch = contests_[branch].heap.front().branch;
  }
  return branch == ShareTree::root ? std::nullopt : std::optional(branch);
}

double Turns::standing_of(BranchIndex branch) const {
  const double shares = tree_[branch].shares;
  return (tree_.usage_of(branch, now_) + tree_[branch].meter.rate * horizon_) / (shares > 0 ? shares : 1);
}

void Turns::move_on(bool leaving) {
  for (BranchIndex branch = current().value_or(ShareTree::root); branch != ShareTree::root;
       branch = tree_[branch].parent) {
    auto& heap = contests_[tree_[branch].parent].heap;
    std::ranges::pop_heap(heap, std::greater{});
    if (leaving) {
      heap.pop_back();
      leaving = heap.empty();
    } else {
      heap.back().standing = standing_of(branch);
      std::ranges::push_heap(heap, std::greater{});
    }
  }
}

}  // namespace allot::scheduling
