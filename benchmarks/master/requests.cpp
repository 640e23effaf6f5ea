// What requests cost the master's own thread, store included, when they concern a great many jobs or tasks.

#include <algorithm>
#include <cmath>
#include <ctime>
#include <random>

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

// Holds, releases and cancels them, naming each, in the chunks that a client sends.
Seconds control_each(Headless& master, JobId first, std::size_t count, std::size_t step) {
  std::vector<JobRef> names;
  names.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    names.push_back({first + (i * step)});
  }
  return cpu_time_of([&] {
    for (const api::Action action : {api::Action::hold, api::Action::release, api::Action::cancel}) {
      for (std::size_t done = 0; done < count; done += 200) {
        const auto some = std::span{names}.subspan(done, std::min<std::size_t>(200, count - done));
        master.ask(api::Control{.action = action, .jobs = {some.begin(), some.end()}});
      }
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

// Of all threads, since the store's compaction is where large records would cost more than their share.
Seconds process_time_of(const std::function<void()>& work) {
  const std::clock_t before = std::clock();
  work();
  return Seconds{static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC};
}

// 10 kB that do not compress.
std::string noise(std::uint32_t seed) {
  std::mt19937 random{seed};
  std::string text(10'000, ' ');
  std::ranges::generate(text, [&] { return static_cast<char>('0' + (random() % 64)); });
  return text;
}

Cost intake_of_large_jobs(std::size_t jobs) {
  Headless master;
  return {process_time_of([&] { master.submit(for_tomorrow({.labels = {{"note", noise(1)}}}), jobs); })};
}

Cost intake_of_large_scripts(std::size_t jobs) {
  Headless master;
  api::Submit submit{
      .submission = {.payload = {.script = noise(1)}, .jobs = {for_tomorrow({.launch = {.directory = "/"}})}}};
  return {process_time_of([&] {
    for (std::size_t job = 0; job < jobs; ++job) {
      submit.submission.payload.script.replace(0, 8, fmt::format("{:8}", job));
      master.ask(submit);
    }
  })};
}

// Each has its own, and is submitted by itself and run.
Cost jobs_with_large_environments(std::size_t jobs) {
  Headless master;
  api::Submit submit{
      .submission = {.payload = {.context = {.environment = {"NOISE=" + noise(1)}}},
                     .jobs = {{.launch = {.program = Program::command, .arguments = {"true"}, .directory = "/"}}}}};
  return {process_time_of([&] {
    for (std::size_t job = 0; job < jobs; ++job) {
      submit.submission.payload.context.environment.front().replace(6, 8, fmt::format("{:8}", job));
      master.ask(submit);
    }
    master.run_tasks(jobs);
  })};
}

// A script starts them all at once, in a job of 16 cpus.
Cost steps_of_a_job(std::size_t steps, bool exclusive) {
  Headless master;
  const JobId job = master.submit({.demand = {.parts = {{.tasks = 16}}}});
  return {cpu_time_of([&] {
    for (std::uint32_t step = 0; step < steps; ++step) {
      master.tell(ConnectionId{1 + step},
                  {.body = api::OpenStep{job, {.tasks = 1, .exclusive = exclusive, .name = "step"}}});
    }
    for (std::uint32_t step = 0; step < steps; ++step) {
      master.tell(ConnectionId{1 + step}, {.body = api::EndStep{.step = {{job, first_attempt}, StepId{step}}}});
    }
  })};
}

// Of an array such as 0-1,4-5,8-9.
Cost tasks_of_scattered_indices(std::size_t tasks) {
  std::vector<Stride> strides;
  strides.reserve(tasks / 2);
  for (std::uint32_t pair = 0; pair < tasks / 2; ++pair) {
    strides.push_back({4 * pair, (4 * pair) + 1});
  }
  Headless master;
  master.submit({.array = Array{Indices::from(strides).value()}});
  return {cpu_time_of([&] { master.run_tasks(tasks); })};
}

Cost listing_of_large_jobs(std::size_t jobs) {
  Headless master;
  master.submit(for_tomorrow({.labels = {{"note", noise(1)}}}), jobs);
  return {process_time_of([&] {
    for (std::optional<JobId> from = JobId{}; from;) {
      from = master.ask(api::ListJobs{.from = *from}).more_from;
    }
  })};
}

// Ten times the dependencies, which is about three times the jobs.
Cost many_after_many(std::size_t dependencies) {
  const auto jobs = static_cast<std::size_t>(std::sqrt(dependencies));
  Headless master;
  const JobId first = master.submit(for_tomorrow(), jobs);
  JobRequest request;
  for (std::size_t i = 0; i < jobs; ++i) {
    request = after(After::success, first + i, std::move(request));
  }
  return {process_time_of([&] { master.submit(request, jobs); })};
}

const bool master_growth =
    growth("control_of_jobs", 10'000, control_of_jobs) && growth("control_of_tasks", 10'000, control_of_tasks) &&
    growth("intake_of_large_jobs", 10'000, intake_of_large_jobs) &&
    growth("intake_of_large_scripts", 10'000, intake_of_large_scripts) &&
    growth("large_environments", 10'000, jobs_with_large_environments) &&
    growth("overlapping_steps", 100, [](std::size_t steps) { return steps_of_a_job(steps, false); }) &&
    growth("exclusive_steps", 100, [](std::size_t steps) { return steps_of_a_job(steps, true); }) &&
    growth("scattered_indices", 2000, tasks_of_scattered_indices) &&
    growth("listing_of_large_jobs", 10'000, listing_of_large_jobs) &&
    growth("many_after_many", 100'000, many_after_many);

}  // namespace
}  // namespace allot::bench
