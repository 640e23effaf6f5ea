#include "master/core/jobs/monitor.h"

#include <algorithm>
#include <functional>

#include "common/model/sums.h"
#include "common/text/lists.h"

namespace allot {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t most_charted_shares = 64;
// So that an idle master leaves its disk alone.
constexpr Duration idle_saving_interval = 10min;

api::Histogram histogram_with(std::initializer_list<Duration> bounds) {
  return {.buckets = transformed(bounds, [](Duration bound) { return api::Bucket{.up_to = bound}; })};
}

api::Histogram latency_histogram() {
  return histogram_with({100us, 250us, 500us, 1ms, 2500us, 5ms, 10ms, 25ms, 50ms, 100ms, 250ms, 500ms, 1s, 5s});
}

void observe(api::Histogram& histogram, Duration span) {
  for (api::Bucket& bucket : histogram.buckets) {
    bucket.count += span <= bucket.up_to ? 1 : 0;
  }
  ++histogram.count;
  histogram.sum_seconds += in_seconds(span);
}

std::vector<api::SharePoint> largest_shares(std::vector<ShareView> shares) {
  std::ranges::stable_sort(shares, std::greater{},
                           [](const ShareView& share) { return std::max(share.target, share.usage); });
  shares.resize(std::min(shares.size(), most_charted_shares));
  return transformed(shares, [](ShareView& share) {
    return api::SharePoint{.path = std::move(share.path), .target = share.target, .usage = share.usage};
  });
}

}  // namespace

Occupancy occupancy_of(std::span<const NodeView> nodes) {
  Occupancy occupancy;
  for (const NodeView& node : nodes) {
    if (is_capacity(node.state)) {
      occupancy.capacity += node.hardware.total();
      occupancy.allocated += held_on(node);
    }
  }
  return occupancy;
}

Monitor::Monitor(Tables& tables, const Scheduler& scheduler, Time now)
    : scheduler_(scheduler),
      charts_(tables),
      statistics_{.since = now,
                  .waits = histogram_with({1s, 10s, 1min, 5min, 15min, 1h, 4h, 12h, 24h, 72h, 168h}),
                  .decisions = latency_histogram(),
                  .commits = latency_histogram()},
      sampled_(now),
      saved_(now) {}

void Monitor::count(const Decisions& decided) {
  statistics_.started += decided.started.size();
  for (const Ended& ended : decided.ended) {
    const State state = ended.outcome.final_state();
    (ended.requeued              ? statistics_.requeued
     : state == State::completed ? statistics_.completed
     : state == State::failed    ? statistics_.failed
                                 : statistics_.cancelled) += ended.tasks.count;
    if (ended.run && ended.outcome.ending == Ending::preempted) {
      const double seconds = in_seconds(std::max(ended.time - ended.run->started, Duration{}));
      const Resources held = ended.run->total();
      ++statistics_.preempted;
      statistics_.lost_cpu_seconds += seconds * static_cast<double>(held.cpus.value);
      statistics_.lost_gpu_seconds += seconds * in_cards(held.gpus);
    }
  }
  for (const JobBegan& began : decided.began) {
    const Duration wait = began.wait;
    observe(statistics_.waits, wait);
    ++next_sample_.waits;
    next_sample_.wait_seconds += in_seconds(wait);
    next_sample_.longest_wait = std::max(next_sample_.longest_wait, wait);
  }
}

void Monitor::count_turn(Duration deciding, Duration committing) {
  observe(statistics_.decisions, deciding);
  observe(statistics_.commits, committing);
}

void Monitor::sample_if_due(Time now) {
  if (now.time_since_epoch() / Charts::shortest_step == sampled_.time_since_epoch() / Charts::shortest_step) {
    return;
  }
  api::Moment sample = std::exchange(next_sample_, {});
  sample.time = sampled_ = now;
  const auto [capacity, allocated] = occupancy_of(scheduler_.nodes(now));
  sample.cpus = fraction_of(allocated.cpus, capacity.cpus);
  sample.memory = fraction_of(allocated.memory, capacity.memory);
  sample.gpus = fraction_of(allocated.gpus, capacity.gpus);
  const Workload all = sum_of(scheduler_.workloads());
  sample.running = static_cast<double>(all.running);
  sample.pending = static_cast<double>(all.pending);
  sample.shares = largest_shares(scheduler_.shares(now));
  charts_.add(sample);

  const bool busy = sample.running > 0 || sample.waits > 0;
  if (std::exchange(was_busy_, busy) || busy || abs(now - saved_) >= idle_saving_interval) {
    charts_.save();
    saved_ = now;
  }
}

}  // namespace allot
