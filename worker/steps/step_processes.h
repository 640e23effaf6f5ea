#pragma once

#include <sys/types.h>

#include <optional>
#include <set>
#include <span>
#include <vector>

#include "worker/host/cgroup.h"
#include "worker/launch/process_meter.h"

namespace allot::worker {

// All that a step has started on this node, and what that uses. It has a cgroup beneath the job's, if the job has one.
// Otherwise a process that has left both its parent and its session is beyond it, and ends with the job.
class StepProcesses {
 public:
  StepProcesses() = default;
  StepProcesses(const StepProcesses&) = delete;
  StepProcesses& operator=(const StepProcesses&) = delete;
  ~StepProcesses();

  Result<> confine(const Cgroup* of_job, StepId step, std::optional<Megabytes> memory);
  [[nodiscard]] const Cgroup* cgroup() const { return cgroup_ ? &*cgroup_ : nullptr; }

  void add(pid_t leader);
  void on_exit(pid_t pid, const Consumption& used);
  void signal_all(int signal);

  void sample(std::span<const ProcessStatus> of_job) { meter_.sample(among(of_job)); }
  [[nodiscard]] const ProcessMeter& meter() const { return meter_; }
  [[nodiscard]] Consumption used() const;

 private:
  // Parents come before their children.
  std::vector<ProcessStatus> among(std::span<const ProcessStatus> of_job);

  std::optional<Cgroup> cgroup_;
  std::set<pid_t> leaders_;
  std::set<pid_t> sessions_;
  ProcessMeter meter_;
};

}  // namespace allot::worker
