#pragma once

#include <cstdint>
#include <functional>
#include <queue>
#include <random>
#include <span>
#include <vector>

#include "benchmarks/support/workload.h"
#include "master/scheduler/scheduler.h"

namespace allot::bench {

// The scheduler alone, in virtual time. A run takes a random part of its time limit, or of 12 hours.
class Simulation {
 public:
  explicit Simulation(std::size_t nodes);

  // The jobs that it depends on are in `precedents`.
  JobId submit(JobRequest request, std::size_t user = 0, std::span<const DependencyStatus> statuses = {});
  // Each of a random user and shape.
  void queue(std::size_t jobs, std::size_t users, bool timed);
  // Returns how many tasks have started. Runs that must yield do so at once.
  std::size_t match();
  // Moves the time on to the next run's end.
  void end_next(const Outcome& outcome = {.exit_code = 0});
  // Until nothing runs. One attempt in so many fails, if that is not zero.
  void run_out(std::size_t failing_one_in = 0);

  [[nodiscard]] Scheduler& scheduler() { return scheduler_; }
  [[nodiscard]] Time now() const { return now_; }
  [[nodiscard]] std::size_t running() const { return ends_.size(); }
  // A hash of what has started when and where. A change that only makes the scheduler faster leaves it as it was.
  [[nodiscard]] std::uint32_t fingerprint() const { return fingerprint_ >> 32U; }

 private:
  using End = std::pair<Time, RunId>;

  Time now_ = first_day;
  Scheduler scheduler_;
  JobId next_id_{1};
  std::mt19937_64 random_;
  std::priority_queue<End, std::vector<End>, std::greater<>> ends_;
  std::uint64_t fingerprint_ = 0;
};

}  // namespace allot::bench
