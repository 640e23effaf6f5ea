#include "benchmarks/support/workload.h"

namespace allot::bench {

std::string site_text(std::size_t nodes) {
  return fmt::format("[[nodes]]\nnames = 'n[1-{}]'\nhardware = {{ cpus = 128, memory = '512G' }}\n", nodes);
}

User user_number(std::size_t number) {
  return {.uid = Uid{static_cast<std::uint32_t>(10'000 + number)}, .name = fmt::format("user{}", number)};
}

JobRequest request_of_shape(std::uint32_t shape, bool timed) {
  constexpr std::uint32_t widths = 5;
  JobRequest request;
  Part& part = request.demand.parts.front();
  if (shape % widths == widths - 1) {
    part.tasks = 16;
  } else {
    part.cpus_per_task = Cpus{1 << (shape % widths)};
  }
  part.memory = Megabytes{40} * ((shape / widths) + 1);
  part.memory_per = Per::cpu;
  if (timed) {
    request.demand.time_limit = std::chrono::hours{1 + (shape % 12)};
  }
  return request;
}

JobRequest array_of(std::size_t tasks) { return {.array = parse_array(fmt::format("1-{}", tasks)).value()}; }

JobRequest after(After kind, JobId job, JobRequest request) {
  request.dependencies.push_back({{{.after = kind, .job = {job}}}});
  return request;
}

}  // namespace allot::bench
