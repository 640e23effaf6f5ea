#pragma once

#include <deque>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "common/protocol/link.h"
#include "common/protocol/overview.h"
#include "master/core/runs/run_table.h"

namespace allot {

// What each run has used over time, from the samples in its nodes' heartbeats. A chart that is full joins its points in
// pairs, so a run of a month takes no more room than one of an hour. Nothing of this is stored.
class UseCharts {
 public:
  static constexpr std::size_t most_points = 128;
  static constexpr std::size_t most_charts = 10'000;  // a run that finds no room has none until there is
  static constexpr std::size_t most_ended = 1000;

  explicit UseCharts(const RunTable& runs) : runs_(runs) {}

  void on_samples(const std::string& node, std::span<const link::Sample> samples, Time now);
  void on_ended(RunId run);

  // Of the first of them that has a chart.
  [[nodiscard]] api::JobUsage read(const TaskSet& tasks) const;

 private:
  // A node's last sample.
  struct Part {
    link::PresentUse present;
    Duration cpu_time{};
    double cpus = 0;  // since the sample before
  };

  struct Chart {
    Attempt attempt{};
    Resources held;
    std::map<std::string, Part> parts;
    std::vector<api::UsePoint> points;
    Duration step{};  // the last point grows until it is this long
  };

  Chart* chart_of(const Run& run);
  void drop_oldest_ended();
  static void add(Chart& chart, const api::UsePoint& point);

  const RunTable& runs_;
  std::map<JobId, Chart> by_task_;
  std::deque<RunId> ended_;  // those with a chart, oldest first
};

}  // namespace allot
