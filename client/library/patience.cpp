#include "client/library/patience.h"

#include <utility>

#include "common/text/units.h"

namespace allot {

void Absence::end() {
  length_ = {};
  told_ = false;
}

bool Absence::may_go_on(const Error& why) {
  const bool is_long = length_ >= patience_.tell_after;
  if (length_ >= limit_ || (is_long && patience_.interrupted())) {
    return false;
  }
  if (is_long && patience_.tell && !std::exchange(told_, true)) {
    const std::string bound = limit_ == Duration::max() ? "" : " for up to " + format_duration_roughly(limit_);
    patience_.tell(fmt::format("{}; waiting{}", why.cause, bound));
  }
  return true;
}

}  // namespace allot
