#pragma once

#include <sys/resource.h>

#include <optional>

#include "worker/host/cgroup.h"
#include "worker/host/process_tree.h"
#include "worker/protocol/messages.h"

namespace allot::worker {

// Keeps a job within its share, and measures it. A cgroup does what its controllers can, and sampling does the rest.
class Confinement {
 public:
  static Result<Confinement> create(const Assignment& assignment);
  Confinement(Confinement&& other) noexcept = default;
  ~Confinement();

  [[nodiscard]] const Cgroup* cgroup() const { return cgroup_ ? &*cgroup_ : nullptr; }
  [[nodiscard]] bool enforces_by_sampling() const { return limit_ && !kernel_counts_memory_; }

  void sample();
  void add_reaped(const rusage& usage);
  void add(const GpuUse& use);

  [[nodiscard]] Megabytes memory_now() const { return memory_now_; }
  [[nodiscard]] Consumption used() const;
  // How the job ends, if it has run out of memory.
  [[nodiscard]] std::optional<Outcome> out_of_memory() const;

  void kill_all() const;

 private:
  Confinement() = default;
  Result<> enter_limits(const Assignment& assignment);

  std::optional<Cgroup> cgroup_;
  std::optional<Megabytes> limit_;
  bool kernel_counts_memory_ = false;
  Descendants descendants_;
  Megabytes memory_now_;
  Megabytes sampled_peak_;
  Duration reaped_cpu_time_{};
  Consumption used_;
};

}  // namespace allot::worker
