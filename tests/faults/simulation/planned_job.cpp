#include "tests/faults/simulation/planned_job.h"

namespace allot::faults {
namespace {

// All of these fit without the one node that may die for good.
Part possible_part(Environment& env) {
  Part part{.cpus_per_task = Cpus{1 + env.below(4)}};
  switch (env.below(8)) {
    case 0:
    case 1:
      part.tasks = 2 + env.below(2);
      part.min_nodes = part.max_nodes = part.tasks;
      break;
    case 2:
      part.cpus_per_task = Cpus{1};
      part.gpus = one_gpu * (1 + env.below(2));
      break;
    case 3:
      part.cpus_per_task = Cpus{1};
      part.gpus = Gpus{250} * (1 + env.below(3));
      break;
    case 4:
      part.memory = Megabytes{1024} * (1 + env.below(4));
      break;
    default:
      break;
  }
  return part;
}

Part impossible_part(Environment& env) {
  return env.one_of(std::array{Part{.cpus_per_task = Cpus{5}}, Part{.tasks = 5, .min_nodes = 5},
                               Part{.memory = Megabytes{8192}}, Part{.gpus = one_gpu * 3}, Part{.selector = "none"}});
}

JobRequest make_job(Environment& env, bool is_possible) {
  JobRequest job{.demand = {.parts = {is_possible ? possible_part(env) : impossible_part(env)}},
                 .hold = env.one_in(10),
                 .requeue = !env.one_in(3),
                 .launch = {.program = Program::command, .arguments = {"work"}, .directory = "/"}};
  if (env.one_in(3)) {
    job.demand.time_limit = 20s;
  }
  if (env.one_in(6)) {
    job.demand.counted["licence"] = 1;
  }
  if (env.one_in(5)) {
    job.array = parse_array(env.one_of(std::array{"1-3", "0-8:2", "1-5%2"})).value();
  }
  if (job.requeue && env.one_in(8)) {
    job.retries = 1;
  }
  return job;
}

}  // namespace

std::vector<PlannedJob> plan_jobs(Environment& env, Duration submitted_within) {
  std::vector<PlannedJob> plans(8 + env.below(16));
  for (std::size_t index = 0; PlannedJob & plan : plans) {
    plan.owner = env.one_in(2) ? amy : bob;
    plan.is_possible = !env.one_in(12);
    plan.next_try = env.within(submitted_within);
    plan.request.key = fmt::format("key {}", index);
    plan.request.submission.payload.context.environment = {fmt::format("VARIANT={}", env.below(3))};
    plan.request.submission.jobs = {make_job(env, plan.is_possible)};
    plan.request.submission.jobs.front().name = std::to_string(index);
    if (index > 0 && plans[index - 1].is_possible && env.one_in(8)) {
      plan.after = index - 1;
    }
    ++index;
  }
  return plans;
}

}  // namespace allot::faults
