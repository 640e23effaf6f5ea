#pragma once

#include <optional>

#include "client/dialects/slurm/submit/het_steps.h"
#include "client/dialects/slurm/submit/job_options.h"
#include "client/steps/step.h"

namespace allot::slurm {

// srun's options that say what a step takes of its job, beside those that it shares with sbatch.
class StepOptions {
 public:
  [[nodiscard]] Options table();

  // With --distribution=arbitrary, gives a job that does not exist yet the nodes that its ranks name.
  Result<> shape_job(JobOptions& job) const;
  // For the one step of a job that srun has submitted.
  Result<> fill_whole_job(Step& step, const JobOptions& job, const Run& run) const;
  // `inherits`: this process is part of that job, and its variables describe that.
  Result<> fill_inside(Step& step, JobOptions job, const Run& run, bool inherits) const;
  // For several components or commands, which share all that the job has on their nodes.
  Result<> fill_joined(Step& step, const JobOptions& job, JoinedStep joined) const;

 private:
  [[nodiscard]] Result<Words> rank_nodes(const JobOptions& job) const;
  Result<> fill(Step& step, const JobOptions& job) const;

  std::optional<steps::Binding> binding_;
  std::uint32_t skipped_nodes_ = 0;
  bool exact_ = false;
  bool whole_ = false;
  bool overlap_ = false;
};

}  // namespace allot::slurm
