#pragma once

#include <optional>

#include "master/records/pruner.h"
#include "master/scheduler/scheduler.h"

namespace allot {

// Sweeps out what is older than the site's keep_finished, in steps that leave the master most of its time.
class Retention {
 public:
  Retention(Tables& tables, Records& records, Accounts& accounts, const Scheduler& scheduler, Time now);

  void advance(Time now);
  [[nodiscard]] std::optional<Time> wake_at() const;

 private:
  const Scheduler& scheduler_;
  Pruner pruner_;
  std::optional<Duration> sweeping_under_;  // the keep_finished of the sweep that is under way
  Time last_step_;
};

}  // namespace allot
