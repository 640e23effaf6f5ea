#pragma once

#include <stdexcept>
#include <utility>

#include <fmt/core.h>

namespace allot::faults {

// Numbered as in docs/architecture.md.
enum class Promise {
  printed_id_is_on_disk = 1,
  jobs_outlive_daemons,
  lost_node_loses_no_job,
  nothing_handed_out_twice,
  kernel_says_who_you_are,
  nothing_silently_dropped,
  steps_follow_their_client,
  overflow_keeps_its_limits,
  retention_prunes_only_the_old,
  restore_is_safe,
  never_two_attempts_at_once,
  standby_has_what_was_acknowledged,
  never_two_masters,
};

class BrokenPromise : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <class... Args>
void require(bool holds, Promise promise, fmt::format_string<Args...> otherwise, Args&&... args) {
  if (!holds) {
    throw BrokenPromise{fmt::format("promise {} is broken: {}", std::to_underlying(promise),
                                    fmt::format(otherwise, std::forward<Args>(args)...))};
  }
}

}  // namespace allot::faults
