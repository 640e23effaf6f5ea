#include "benchmarks/scheduler/simulation.h"

#include <benchmark/benchmark.h>

namespace allot::bench {

Simulation::Simulation(std::size_t nodes) : scheduler_(parse_site(site_text(nodes)).value(), now_), random_(nodes) {
  for (const SiteNode& node : scheduler_.site().nodes) {
    scheduler_.update_node({.name = node.name, .hardware = node.hardware.value_or(Hardware{}), .connected = true},
                           now_);
  }
}

JobId Simulation::submit(JobRequest request, std::size_t user, std::span<const DependencyStatus> statuses) {
  const Job job{.id = next_id_, .owner = user_number(user), .submitted = now_, .request = std::move(request)};
  next_id_ = job.tasks().end();
  scheduler_.submit(job, statuses, now_);
  return job.id;
}

void Simulation::queue(std::size_t jobs, std::size_t users, bool timed) {
  for (std::size_t done = 1; done <= jobs; ++done) {
    const std::size_t user = random_() % users;
    submit(request_of_shape(random_() % shape_count, timed), user);
    if (done % 1000 == 0) {
      benchmark::DoNotOptimize(scheduler_.take_unsaved());
    }
  }
}

std::size_t Simulation::match() {
  scheduler_.match(now_);
  const Decisions decisions = scheduler_.take_decisions();
  benchmark::DoNotOptimize(scheduler_.take_unsaved());
  const auto mix = [this](std::uint64_t value) { fingerprint_ = (fingerprint_ + value) * 0x9e3779b97f4a7c15; };
  for (const Run& run : decisions.started) {
    const Duration longest = run.time_limit.value_or(std::chrono::hours{12});
    ends_.emplace(now_ + Duration{1 + (random_() % longest.count())}, run.id);
    mix(std::to_underlying(run.id.task) + now_.time_since_epoch().count());
    for (const Allotment& allotment : run.placement) {
      mix(std::hash<std::string>{}(allotment.node) + allotment.tasks);
    }
  }
  for (const StopOrder& order : decisions.stops) {
    scheduler_.end({.id = order.run}, order.outcome, now_, now_);
  }
  return decisions.started.size();
}

void Simulation::end_next(const Outcome& outcome) {
  const auto [time, run] = ends_.top();
  ends_.pop();
  now_ = time;
  scheduler_.end({.id = run}, outcome, now_, now_);
}

void Simulation::run_out(std::size_t failing_one_in) {
  for (match(); running() > 0; match()) {
    end_next({.exit_code = failing_one_in > 0 && random_() % failing_one_in == 0 ? 1 : 0});
  }
}

}  // namespace allot::bench
