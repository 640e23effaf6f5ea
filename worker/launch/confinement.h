#pragma once

#include <optional>
#include <set>

#include "worker/host/cgroup.h"
#include "worker/launch/process_meter.h"
#include "worker/protocol/messages.h"

namespace allot::worker {

// Keeps a job within its share, and measures it. A cgroup does what its controllers can, and sampling does the rest.
class Confinement {
 public:
  static Result<Confinement> create(const Assignment& assignment);
  Confinement(Confinement&& other) noexcept = default;
  ~Confinement();

  [[nodiscard]] const Cgroup* cgroup() const { return cgroup_ ? &*cgroup_ : nullptr; }
  [[nodiscard]] bool enforces_by_sampling() const { return meter_.limit() && !kernel_counts_memory_; }

  void sample();
  std::vector<ProcessStatus> processes() { return descendants_.list(); }
  // A container's runtime serves the job's processes for as long as any is left, so it gets none of their signals.
  void add_runtime(pid_t ancestor) { runtimes_.insert(ancestor); }
  void drop_runtime(pid_t ancestor) { runtimes_.erase(ancestor); }
  [[nodiscard]] std::vector<ProcessStatus> processes_without_runtimes() const;
  [[nodiscard]] bool has_only_runtimes() const { return !runtimes_.empty() && processes_without_runtimes().empty(); }
  void add_reaped(const Consumption& used) { meter_.add_reaped(used); }
  void add(const GpuUse& use);

  [[nodiscard]] Megabytes memory_now() const { return meter_.memory_now(); }
  [[nodiscard]] Consumption used() const;
  [[nodiscard]] link::PresentUse present_use(Duration age) const;
  // How many processes have been killed for the lack of it, each being the largest at the time.
  [[nodiscard]] std::int64_t memory_kills() const;
  // How the job ends if any has.
  [[nodiscard]] Outcome out_of_memory() const;

  void kill_all() const;
  void bind_to(const CpuSet& cpus) const;

 private:
  Confinement() = default;
  Result<> enter_limits(const Assignment& assignment);

  std::optional<Cgroup> cgroup_;
  bool kernel_counts_memory_ = false;
  Descendants descendants_;
  std::set<pid_t> runtimes_;
  ProcessMeter meter_;
  Duration gpu_time_{};
  Megabytes peak_gpu_memory_;
  GpuUse last_gpu_use_;
};

}  // namespace allot::worker
