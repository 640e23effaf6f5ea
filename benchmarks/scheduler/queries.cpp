// What it costs to ask the scheduler something, or to change its site file, while a million jobs wait.

#include "benchmarks/scheduler/simulation.h"
#include "benchmarks/support/measure.h"

namespace allot::bench {
namespace {

void queries(benchmark::State& state) {
  constexpr std::size_t nodes = 200;
  constexpr std::size_t jobs = 1'000'000;
  Simulation cluster(nodes);
  cluster.queue(jobs, 100, true);
  cluster.match();
  Scheduler& scheduler = cluster.scheduler();
  const Time now = cluster.now();
  const Site other = parse_site(site_text(nodes) + "[fairshare.shares]\nuser7 = 2\nuser3 = 1\n").value();
  const JobId last{jobs};
  const auto measure = [&](const char* name, const auto& query) {
    state.counters[name] = 1000 * cpu_time_of([&] { benchmark::DoNotOptimize(query()); }).count();
  };
  while (state.KeepRunning()) {
    measure("status_ms", [&] { return scheduler.view(last, TaskSet{{last, 1}}, now); });
    measure("why_ms", [&] { return scheduler.explain(last, last, now); });
    measure("shares_ms", [&] { return scheduler.shares(now); });
    measure("workloads_ms", [&] { return scheduler.workloads(); });
    measure("what_if_ms", [&] { return scheduler.forecast(other, now); });
    measure("check_site_ms", [&] { return scheduler.stranded_under(other); });
    measure("apply_site_ms", [&] { return scheduler.configure(other, now), true; });
  }
}

BENCHMARK(queries)->Iterations(1)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace allot::bench
