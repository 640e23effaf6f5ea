// Ten times as much of something should cost about ten times as much.

#include <memory>

#include "benchmarks/scheduler/simulation.h"
#include "benchmarks/support/measure.h"

namespace allot::bench {
namespace {

using Work = std::function<void(Simulation&)>;

// The memory is what `fill` leaves in use, and the time is that of both.
Cost cost_on(std::size_t nodes, const Work& fill, const Work& drain) {
  const std::size_t before = heap_bytes();
  Simulation cluster(nodes);
  const Seconds filling = cpu_time_of([&] { fill(cluster); });
  const std::size_t bytes = heap_bytes() - before;
  return {filling + cpu_time_of([&] { drain(cluster); }), bytes};
}

void run_out(Simulation& cluster) { cluster.run_out(); }
void run_out_with_failures(Simulation& cluster) { cluster.run_out(10); }

void decide_a_while(Simulation& cluster) {
  for (int event = 0; event < 2000; ++event) {
    cluster.end_next();
    cluster.match();
  }
}

Cost busy_cluster(std::size_t nodes, std::size_t jobs, std::size_t users) {
  const auto fill = [&](Simulation& cluster) {
    cluster.queue(jobs, users, true);
    cluster.match();
  };
  return cost_on(nodes, fill, decide_a_while);
}

DependencyStatus precedent_of(JobId array, std::size_t tasks) {
  return {array, static_cast<std::uint32_t>(tasks), array_of(tasks).array->indices};
}

JobRequest in_tier(std::string_view tier, JobRequest request) {
  request.demand.tier = tier;
  return request;
}

Cost running_jobs(std::size_t jobs, std::string_view tier) {
  const auto fill = [&](Simulation& cluster) {
    for (std::size_t job = 0; job < jobs; ++job) {
      cluster.submit(in_tier(tier, request_of_shape(0, true)), job % 100);
    }
    cluster.match();
  };
  return cost_on(jobs / 100, fill, run_out);
}

// They fill the cluster, and then a hundred other jobs come, one by one.
Cost yielding_jobs(std::size_t jobs) {
  const auto fill = [&](Simulation& cluster) {
    cluster.submit(in_tier(spare_tier, array_of(2 * jobs)));
    cluster.match();
  };
  const auto displace = [](Simulation& cluster) {
    for (std::size_t job = 0; job < 100; ++job) {
      cluster.submit(request_of_shape(3, true), 1 + job);
      cluster.match();
      invariant(cluster.match() > 0, "it starts once spare jobs have yielded");
    }
  };
  return cost_on(jobs / 128, fill, displace);
}

// Each is of 16 cpus on one node of a busy cluster, for a day of the coming month.
Cost bookings(std::size_t count) {
  constexpr std::size_t nodes = 200;
  const auto fill = [&](Simulation& cluster) {
    std::vector<Window> windows;
    for (std::uint32_t id = 1; id <= count; ++id) {
      const Time start = cluster.now() + std::chrono::days{id % 29};
      const Resources amount{.cpus = Cpus{16}};
      windows.push_back({.id = id,
                         .start = start,
                         .end = start + std::chrono::days{1},
                         .nodes = {fmt::format("n{}", 1 + (id % nodes))},
                         .name = fmt::format("booking{}", id),
                         .users = {user_number(id % 100).name},
                         .amount = amount,
                         .shares = {amount}});
    }
    cluster.scheduler().set_windows(std::move(windows), cluster.now());
    cluster.queue(10'000, 10, true);
    cluster.match();
  };
  return cost_on(nodes, fill, decide_a_while);
}

// Every other task is held, one by one, and the rest are tried twice.
Cost scattered_array(std::size_t tasks) {
  const auto fill = [&](Simulation& cluster) {
    JobRequest request = array_of(tasks);
    request.retries = 1;
    const JobId array = cluster.submit(request);
    for (std::size_t offset = 0; offset < tasks; offset += 2) {
      cluster.scheduler().hold(array, TaskSet{{array + offset, 1}}, cluster.now());
    }
  };
  return cost_on(4, fill, run_out_with_failures);
}

Cost requeued_tasks(std::size_t tasks) {
  const auto fill = [&](Simulation& cluster) {
    cluster.submit(array_of(tasks));
    cluster.match();
    while (cluster.running() > 0) {
      cluster.end_next({.ending = Ending::node_lost});
    }
  };
  return cost_on(tasks / 100, fill, run_out);
}

Cost paired_arrays(std::size_t tasks) {
  const auto fill = [&](Simulation& cluster) {
    const DependencyStatus first = precedent_of(cluster.submit(array_of(tasks)), tasks);
    cluster.submit(after(After::same_task, first.job, array_of(tasks)), 0, {&first, 1});
  };
  return {cost_on(4, fill, run_out_with_failures).time};
}

Cost chain(std::size_t jobs) {
  const auto fill = [&](Simulation& cluster) {
    DependencyStatus last{cluster.submit({})};
    for (std::size_t job = 1; job < jobs; ++job) {
      last.job = cluster.submit(after(After::success, last.job), 0, {&last, 1});
    }
  };
  return cost_on(1, fill, run_out);
}

Cost one_after_many(std::size_t jobs) {
  const auto fill = [&](Simulation& cluster) {
    std::vector<DependencyStatus> earlier;
    JobRequest last;
    for (std::size_t job = 0; job < jobs; ++job) {
      earlier.push_back({cluster.submit({})});
      last = after(After::end, earlier.back().job, std::move(last));
    }
    cluster.submit(last, 0, earlier);
  };
  return cost_on(1, fill, run_out_with_failures);
}

Cost many_after_an_array(std::size_t jobs) {
  const auto fill = [&](Simulation& cluster) {
    const DependencyStatus array = precedent_of(cluster.submit(array_of(jobs)), jobs);
    for (std::size_t job = 0; job < jobs; ++job) {
      cluster.submit(after(After::success, array.job), 0, {&array, 1});
    }
  };
  return cost_on(1, fill, run_out);
}

const bool scheduler_growth =
    growth("queued_jobs", 100'000, [](std::size_t jobs) { return busy_cluster(16, jobs, 100); }) &&
    growth("nodes", 100, [](std::size_t nodes) { return busy_cluster(nodes, 100'000, 100); }) &&
    growth("users", 100, [](std::size_t users) { return busy_cluster(16, 100'000, users); }) &&
    growth("running_jobs", 10'000, [](std::size_t jobs) { return running_jobs(jobs, ""); }) &&
    growth("spare_jobs", 10'000, [](std::size_t jobs) { return running_jobs(jobs, spare_tier); }) &&
    growth("yielding_jobs", 1280, yielding_jobs) && growth("bookings", 20, bookings) &&
    growth("scattered_array", 20'000, scattered_array) && growth("requeued_tasks", 10'000, requeued_tasks) &&
    growth("paired_arrays", 10'000, paired_arrays) && growth("chain", 10'000, chain) &&
    growth("one_after_many", 1000, one_after_many) && growth("many_after_an_array", 10'000, many_after_an_array);

}  // namespace
}  // namespace allot::bench
