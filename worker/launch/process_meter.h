#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "common/model/run.h"
#include "worker/host/process_tree.h"

namespace allot::worker {

// Measures a job's or a step's processes by looking at them, and holds them to a limit on memory.
class ProcessMeter {
 public:
  explicit ProcessMeter(std::optional<Megabytes> limit = std::nullopt) : limit_(limit) {}

  // Kills the largest of them until the rest are within the limit.
  void sample(std::span<const ProcessStatus> processes);
  // Where the kernel has counted it.
  void note_memory(Megabytes now);
  void add_reaped(const Consumption& used);

  [[nodiscard]] const std::optional<Megabytes>& limit() const { return limit_; }
  [[nodiscard]] Megabytes memory_now() const { return memory_now_; }
  [[nodiscard]] const Consumption& used() const { return used_; }
  [[nodiscard]] std::int64_t kills() const { return kills_; }
  // `peak` counts if it is more than was seen here.
  [[nodiscard]] Outcome out_of_memory(Megabytes peak = {}) const;

 private:
  void kill_largest(std::span<const ProcessStatus> processes, Megabytes limit);

  std::optional<Megabytes> limit_;
  Megabytes memory_now_;
  Megabytes sampled_peak_;
  Duration reaped_cpu_time_{};
  Consumption used_;
  std::int64_t kills_ = 0;
};

}  // namespace allot::worker
