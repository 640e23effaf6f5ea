#include "master/core/jobs/retention.h"

#include <algorithm>

namespace allot {
namespace {

constexpr Duration pause_between_steps = std::chrono::milliseconds{20};

Duration pause_between_sweeps(Duration keep) {
  return std::clamp<Duration>(keep / 10, std::chrono::milliseconds{100}, std::chrono::minutes{10});
}

}  // namespace

Retention::Retention(Tables& tables, Records& records, Accounts& accounts, const Scheduler& scheduler, Time now)
    : scheduler_(scheduler),
      pruner_(tables, records, accounts, [&scheduler](JobId job) { return scheduler.is_active(job); }),
      last_step_(now) {}

void Retention::advance(Time now) {
  last_step_ = std::min(last_step_, now);  // the clock may have been set back
  if (const auto due = wake_at(); !due || now < *due) {
    return;
  }
  const auto keep = scheduler_.site().keep_finished;
  if (sweeping_under_ != keep) {
    pruner_.begin(now - *keep);
  }
  sweeping_under_ = pruner_.step() ? keep : std::nullopt;
  last_step_ = now;
}

std::optional<Time> Retention::wake_at() const {
  const auto keep = scheduler_.site().keep_finished;
  if (!keep) {
    return std::nullopt;
  }
  return last_step_ + (sweeping_under_ ? pause_between_steps : pause_between_sweeps(*keep));
}

}  // namespace allot
