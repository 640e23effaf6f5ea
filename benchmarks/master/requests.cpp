// What requests cost the master's own thread, store included, when they concern a great many jobs or tasks.

#include "benchmarks/master/headless.h"
#include "benchmarks/support/measure.h"

namespace allot::bench {
namespace {

// An array of a million, after a twentieth and after half of it has run.
void half_run_array(benchmark::State& state) {
  constexpr std::size_t tasks = 1'000'000;
  while (state.KeepRunning()) {
    Headless master;
    JobId array{};
    const auto measure = [&](const std::string& name, const std::function<void()>& work) {
      state.counters[name + "_ms"] = 1000 * cpu_time_of(work).count();
    };
    measure("submit", [&] { array = master.submit(array_of(tasks)); });
    const Seconds twentieth = cpu_time_of([&] { master.run_tasks(tasks / 20); });
    const Seconds half = twentieth + cpu_time_of([&] { master.run_tasks((tasks / 2) - (tasks / 20)); });
    state.counters["history_time_ratio"] = half / twentieth;
    state.counters["task_us"] = 2e6 * half.count() / tasks;
    measure("status", [&] { master.ask(api::ListJobs{.detail = api::Detail::summary}); });
    measure("status_job", [&] { master.ask(api::ListJobs{.jobs = {{array}}, .detail = api::Detail::summary}); });
    measure("after", [&] { master.submit(after(After::success, array)); });
    measure("after_same_task", [&] { master.submit(after(After::same_task, array, array_of(tasks))); });
    measure("restart", [&] { master.restart(); });
  }
}

BENCHMARK(half_run_array)->Iterations(1)->Unit(benchmark::kSecond);

// Holds, releases and cancels them, naming each.
Seconds control_each(Headless& master, JobId first, std::size_t count, std::size_t step) {
  std::vector<JobRef> names;
  names.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    names.push_back({first + (i * step)});
  }
  return cpu_time_of([&] {
    for (const api::Action action : {api::Action::hold, api::Action::release, api::Action::cancel}) {
      master.ask(api::Control{.action = action, .jobs = names});
    }
  });
}

JobRequest for_tomorrow(JobRequest request = {}) {
  request.begin = first_day + std::chrono::days{1};
  return request;
}

Cost control_of_jobs(std::size_t jobs) {
  Headless master;
  return {control_each(master, master.submit(for_tomorrow(), jobs), jobs, 1)};
}

Cost control_of_tasks(std::size_t tasks) {
  Headless master;
  return {control_each(master, master.submit(for_tomorrow(array_of(2 * tasks))) + 1, tasks, 2)};
}

const bool master_growth =
    growth("control_of_jobs", 10'000, control_of_jobs) && growth("control_of_tasks", 10'000, control_of_tasks);

}  // namespace
}  // namespace allot::bench
