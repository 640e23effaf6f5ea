#include "tests/faults/simulation/wish.h"

namespace allot::faults {
namespace {

// All of these fit without the one node that may die for good.
Part possible_part(Storm& storm) {
  Part part{.cpus_per_task = Cpus{1 + storm.below(4)}};
  switch (storm.below(8)) {
    case 0:
    case 1:
      part.tasks = 2 + storm.below(2);
      part.min_nodes = part.max_nodes = part.tasks;
      break;
    case 2:
      part.cpus_per_task = Cpus{1};
      part.gpus = one_gpu * (1 + storm.below(2));
      break;
    case 3:
      part.cpus_per_task = Cpus{1};
      part.gpus = Gpus{250} * (1 + storm.below(3));
      break;
    case 4:
      part.memory = Megabytes{1024} * (1 + storm.below(4));
      break;
    default:
      break;
  }
  return part;
}

Part impossible_part(Storm& storm) {
  return storm.one_of(std::array{Part{.cpus_per_task = Cpus{5}}, Part{.tasks = 5, .min_nodes = 5},
                                 Part{.memory = Megabytes{8192}}, Part{.gpus = one_gpu * 3}, Part{.selector = "none"}});
}

JobRequest make_job(Storm& storm, bool is_possible) {
  JobRequest job{.demand = {.parts = {is_possible ? possible_part(storm) : impossible_part(storm)}},
                 .hold = storm.one_in(10),
                 .requeue = !storm.one_in(3),
                 .launch = {.program = Program::command, .arguments = {"work"}, .directory = "/"}};
  if (storm.one_in(3)) {
    job.demand.time_limit = 20s;
  }
  if (storm.one_in(6)) {
    job.demand.counted["licence"] = 1;
  }
  if (storm.one_in(5)) {
    job.array = parse_array(storm.one_of(std::array{"1-3", "0-8:2", "1-5%2"})).value();
  }
  if (job.requeue && storm.one_in(8)) {
    job.retries = 1;
  }
  return job;
}

}  // namespace

std::vector<Wish> make_wishes(Storm& storm, Duration submitted_within) {
  std::vector<Wish> wishes(8 + storm.below(16));
  for (std::size_t index = 0; Wish & wish : wishes) {
    wish.owner = storm.one_in(2) ? amy : bob;
    wish.is_possible = !storm.one_in(12);
    wish.next_try = storm.within(submitted_within);
    wish.request.key = fmt::format("key {}", index);
    wish.request.submission.payload.context.environment = {fmt::format("VARIANT={}", storm.below(3))};
    wish.request.submission.jobs = {make_job(storm, wish.is_possible)};
    wish.request.submission.jobs.front().name = std::to_string(index);
    if (index > 0 && wishes[index - 1].is_possible && storm.one_in(8)) {
      wish.after = index - 1;
    }
    ++index;
  }
  return wishes;
}

}  // namespace allot::faults
