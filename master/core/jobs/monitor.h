#pragma once

#include <span>

#include "master/records/charts.h"
#include "master/scheduler/scheduler.h"

namespace allot {

struct Occupancy {
  Resources capacity;  // of the nodes that are up
  Resources allocated;
};

Occupancy occupancy_of(std::span<const NodeView> nodes);

// Counts what happens, for the metrics, and samples the cluster, for the charts. It never wakes the master: a sample
// is taken in the first turn of each step, and the workers' heartbeats bring enough of those.
class Monitor {
 public:
  Monitor(Tables& tables, const Scheduler& scheduler, Time now);

  void count(const Decisions& decided);
  void count_turn(Duration deciding, Duration committing);
  void sample_if_due(Time now);

  [[nodiscard]] const api::Statistics& statistics() const { return statistics_; }
  [[nodiscard]] const Charts& charts() const { return charts_; }

 private:
  const Scheduler& scheduler_;
  Charts charts_;
  api::Statistics statistics_;
  api::Moment next_sample_;  // gathers the waits
  Time sampled_;
  Time saved_;
  bool was_busy_ = false;
};

}  // namespace allot
