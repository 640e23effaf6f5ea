#include "master/core/runs/use_charts.h"

#include <algorithm>

namespace allot {
namespace {

// A mean over more than this, as after a restart of the master or a node's absence, would hide that nothing is known.
constexpr Duration longest_between_samples = std::chrono::minutes{1};

Duration length_of(const api::UsePoint& point) { return point.to - point.from; }

api::UsePoint joined(const api::UsePoint& first, const api::UsePoint& second) {
  const double later = in_seconds(length_of(second)) / in_seconds(length_of(first) + length_of(second));
  return {.from = first.from,
          .to = second.to,
          .cpus = first.cpus + ((second.cpus - first.cpus) * later),
          .memory = std::max(first.memory, second.memory),
          .gpus = first.gpus + ((second.gpus - first.gpus) * later),
          .gpu_memory = std::max(first.gpu_memory, second.gpu_memory)};
}

}  // namespace

void UseCharts::on_samples(const std::string& node, std::span<const link::Sample> samples, Time now) {
  for (const link::Sample& sample : samples) {
    const LiveRun* live = runs_.find(sample.run);
    Chart* chart = live != nullptr && live->run().on(node) != nullptr ? chart_of(live->run()) : nullptr;
    if (chart == nullptr) {
      continue;
    }
    Part& part = chart->parts[node];
    if (sample.present.age <= part.present.age) {
      continue;
    }
    const Duration elapsed = sample.present.age - part.present.age;
    const double cpus =
        std::max(in_seconds(sample.used.cpu_time) - in_seconds(part.cpu_time), 0.0) / in_seconds(elapsed);
    part = {.present = sample.present, .cpu_time = sample.used.cpu_time, .cpus = cpus};
    if (node != live->first_node() || elapsed > longest_between_samples) {
      continue;
    }
    const Time last = chart->points.empty() ? live->run().started : chart->points.back().to;
    api::UsePoint point{.from = now - last > longest_between_samples ? now - elapsed : last, .to = now};
    for (const auto& [name, each] : chart->parts) {
      point.cpus += each.cpus;
      point.memory += each.present.memory;
      point.gpus += each.present.gpus;
      point.gpu_memory += each.present.gpu_memory;
    }
    if (point.to > point.from) {
      add(*chart, point);
    }
  }
}

UseCharts::Chart* UseCharts::chart_of(const Run& run) {
  auto found = by_task_.find(run.id.task);
  if (found == by_task_.end()) {
    while (by_task_.size() >= most_charts && !ended_.empty()) {
      drop_oldest_ended();
    }
    if (by_task_.size() >= most_charts) {
      return nullptr;
    }
    found = by_task_.try_emplace(run.id.task).first;
  }
  if (found->second.attempt != run.id.attempt) {
    found->second = {.attempt = run.id.attempt, .held = run.total()};
  }
  return &found->second;
}

void UseCharts::add(Chart& chart, const api::UsePoint& point) {
  std::vector<api::UsePoint>& points = chart.points;
  if (!points.empty() && length_of(points.back()) < chart.step && points.back().to == point.from) {
    points.back() = joined(points.back(), point);
    return;
  }
  if (points.size() == most_points) {
    for (std::size_t pair = 0; pair < most_points / 2; ++pair) {
      points[pair] = joined(points[2 * pair], points[(2 * pair) + 1]);
    }
    points.resize(most_points / 2);
    chart.step = (points.back().to - points.front().from) / static_cast<Duration::rep>(points.size());
  }
  points.push_back(point);
}

void UseCharts::on_ended(RunId run) {
  if (const auto found = by_task_.find(run.task); found != by_task_.end() && found->second.attempt == run.attempt) {
    found->second.parts.clear();
    ended_.push_back(run);
  }
  if (ended_.size() > most_ended) {
    drop_oldest_ended();
  }
}

void UseCharts::drop_oldest_ended() {
  const RunId run = ended_.front();
  ended_.pop_front();
  if (const auto found = by_task_.find(run.task); found != by_task_.end() && found->second.attempt == run.attempt) {
    by_task_.erase(found);
  }
}

api::JobUsage UseCharts::read(const TaskSet& tasks) const {
  for (const TaskRange& range : tasks) {
    for (auto at = by_task_.lower_bound(range.first); at != by_task_.end() && at->first < range.end(); ++at) {
      const auto& [task, chart] = *at;
      if (const LiveRun* live = runs_.find(task); live == nullptr || live->run().id.attempt == chart.attempt) {
        return {.task = task, .held = chart.held, .points = chart.points};
      }
    }
  }
  return {.task = tasks.begin()->first};
}

}  // namespace allot
