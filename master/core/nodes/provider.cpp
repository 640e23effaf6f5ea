#include "master/core/nodes/provider.h"

#include <algorithm>

namespace allot {

void NodeProvider::advance(Time now) {
  constexpr Duration interval = std::chrono::milliseconds{500};
  if (!is_in_use()) {
    review_is_due_ = false;
    return;
  }
  review_is_due_ = now < next_review_ && next_review_ <= now + interval;
  if (!review_is_due_) {
    next_review_ = now + interval;
    review(now);
  }
}

std::optional<Time> NodeProvider::wake_at() const {
  const std::optional<Time> due = review_is_due_ ? next_review_ : next_deadline();
  return due ? std::optional{std::max(*due, next_review_)} : std::nullopt;
}

}  // namespace allot
