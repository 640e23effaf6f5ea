#include "master/scheduler/shares/fair_share_heap.h"

#include <algorithm>
#include <functional>

namespace allot::scheduling {

FairShareHeap::FairShareHeap(const ShareTree& tree, Time now, Duration horizon)
    : tree_(tree), now_(now), horizon_(in_seconds(horizon)) {}

void FairShareHeap::enter(BranchIndex leaf, std::uint64_t tie_break) {
  siblings_.resize(tree_.size());
  for (BranchIndex branch = leaf; branch != ShareTree::root && !std::exchange(siblings_[branch].entered, true);
       branch = tree_[branch].parent) {
    auto& heap = siblings_[tree_[branch].parent].heap;
    heap.push_back({usage_per_share_of(branch), tie_break, branch});
    std::ranges::push_heap(heap, std::greater{});
  }
}

std::optional<BranchIndex> FairShareHeap::current() {
  BranchIndex branch = ShareTree::root;
  while (branch < siblings_.size() && !siblings_[branch].heap.empty()) {
    branch = siblings_[branch].heap.front().branch;
  }
  return branch == ShareTree::root ? std::nullopt : std::optional(branch);
}

double FairShareHeap::usage_per_share_of(BranchIndex branch) const {
  const double shares = tree_[branch].shares;
  return (tree_.usage_of(branch, now_) + tree_[branch].meter.rate * horizon_) / (shares > 0 ? shares : 1);
}

void FairShareHeap::move_on(bool leaving) {
  for (BranchIndex branch = current().value_or(ShareTree::root); branch != ShareTree::root;
       branch = tree_[branch].parent) {
    auto& heap = siblings_[tree_[branch].parent].heap;
    std::ranges::pop_heap(heap, std::greater{});
    if (leaving) {
      heap.pop_back();
      leaving = heap.empty();
    } else {
      heap.back().usage_per_share = usage_per_share_of(branch);
      std::ranges::push_heap(heap, std::greater{});
    }
  }
}

}  // namespace allot::scheduling
