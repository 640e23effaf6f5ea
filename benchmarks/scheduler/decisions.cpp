// How long the scheduler takes over one event while a million jobs wait, from 100 users and in 1,000 shapes.

#include "benchmarks/scheduler/simulation.h"
#include "benchmarks/support/measure.h"

namespace allot::bench {
namespace {

constexpr std::size_t deep_queue = 1'000'000;
constexpr std::size_t busy_users = 100;

// For a quarter of the nodes, whole.
JobRequest wide_request(std::size_t nodes, bool timed) {
  JobRequest request = request_of_shape(0, timed);
  Part& part = request.demand.parts.front();
  part.min_nodes = part.max_nodes = part.tasks = nodes / 4;
  part.whole_nodes = true;
  return request;
}

// A decision is all that follows the end of a run: freeing it, starting what now fits, and saying what to save.
void decision(benchmark::State& state) {
  const auto nodes = static_cast<std::size_t>(state.range(0));
  const bool timed = state.range(1) != 0;
  Simulation cluster(nodes);
  cluster.queue(deep_queue, busy_users, timed);
  cluster.match();
  const auto decide = [&] {
    cluster.end_next();
    cluster.match();
  };
  for (int settling = 0; settling < 2000; ++settling) {
    decide();
  }
  // Its owner has used nothing, so it is first in line.
  for (std::size_t user = busy_users; state.range(2) != 0 && user < busy_users + 4; ++user) {
    cluster.submit(wide_request(nodes, timed), user);
  }
  time_each(state, decide);
  state.counters["running"] = static_cast<double>(cluster.running());
  state.SetLabel(fmt::format("schedule {:08x}", cluster.fingerprint()));
}

BENCHMARK(decision)
    ->ArgNames({"nodes", "limits", "wide"})
    ->ArgsProduct({{16, 200, 1000}, {0, 1}, {0, 1}})
    ->Iterations(5000)
    ->UseManualTime()
    ->Unit(benchmark::kMicrosecond);

}  // namespace
}  // namespace allot::bench
