#include "benchmarks/support/measure.h"

#include <algorithm>
#include <ctime>

#include "tests/support/heap.h"

namespace allot::bench {
namespace {

Seconds thread_time() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds{time.tv_sec} + std::chrono::nanoseconds{time.tv_nsec};
}

}  // namespace

Seconds cpu_time_of(const std::function<void()>& work) {
  const Seconds before = thread_time();
  work();
  return thread_time() - before;
}

std::size_t heap_bytes() { return heap_in_use(); }

void time_each(benchmark::State& state, const std::function<void()>& work) {
  std::vector<double> microseconds;
  while (state.KeepRunning()) {
    const Seconds time = cpu_time_of(work);
    state.SetIterationTime(time.count());
    microseconds.push_back(time.count() * 1e6);
  }
  std::ranges::sort(microseconds);
  state.counters["p50_us"] = microseconds[microseconds.size() / 2];
  state.counters["p99_us"] = microseconds[microseconds.size() * 99 / 100];
  state.counters["max_us"] = microseconds.back();
}

bool growth(const std::string& name, std::size_t size, const std::function<Cost(std::size_t)>& scenario) {
  const auto compare = [=](benchmark::State& state) {
    while (state.KeepRunning()) {
      const Cost small = scenario(size);
      const Cost large = scenario(10 * size);
      state.SetIterationTime(large.time.count());
      state.counters["time_ratio"] = large.time / small.time;
      if (small.bytes > 0) {
        state.counters["memory_ratio"] = static_cast<double>(large.bytes) / static_cast<double>(small.bytes);
        state.counters["bytes"] = static_cast<double>(large.bytes);
      }
    }
  };
  benchmark::RegisterBenchmark(("growth/" + name).c_str(), compare)
      ->Arg(static_cast<std::int64_t>(10 * size))
      ->Iterations(1)
      ->UseManualTime()
      ->Unit(benchmark::kMillisecond);
  return true;
}

}  // namespace allot::bench
