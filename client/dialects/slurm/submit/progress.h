#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "client/dialects/slurm/submit/job_options.h"
#include "client/steps/interrupt_watch.h"

// What sbatch, srun and salloc say on standard error on the way to a job. Programs look for these words.
namespace allot::slurm {

// For -v: what the job asks for. From -vv on, also where each option came from.
void tell_options(const JobOptions& job, const Components& components, std::uint32_t verbosity);

// For --test-only.
Result<int> tell_forecast(Client& client, Translation translation);

// From when a job is found to wait until it has started. An interrupt meanwhile cancels it.
class QueuedJob {
 public:
  QueuedJob(JobId id, bool quiet) : id_(id), quiet_(quiet) {}

  // From now on, rather than from when it is found to wait.
  void cancel_on_interrupt();
  void begin_waiting();
  void end_waiting();

 private:
  void say(std::string_view line) const;

  JobId id_;
  bool quiet_;
  bool has_waited_ = false;
  std::optional<InterruptWatch> interrupts_;
};

}  // namespace allot::slurm
