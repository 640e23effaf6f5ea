#pragma once

#include <cstdint>
#include <vector>

#include "client/dialects/slurm/submit/job_options.h"
#include "client/dialects/slurm/submit/task_wrappers.h"

// Steps in a heterogeneous job, whose components are its parts, and steps of several commands in any job.
namespace allot::slurm {

// One command of srun, and the component of the job that runs it.
struct StepComponent {
  std::uint32_t group = 0;
  Shape shape;
  Words command;
};

// Each line's --het-group, or else its own place. `shapes` is beside `lines`.
Result<std::vector<StepComponent>> step_components(const std::vector<CommandLine>& lines,
                                                   const std::vector<Shape>& shapes, const JobRequest& job,
                                                   const Run& run);

// With what it leaves open taken from its component of the job, and the other components' nodes excluded.
Shape within_component(const StepComponent& component, const JobRequest& job, const Run& run);

struct JoinedStep {
  std::vector<RanksCommand> commands;
  Words rank_nodes;  // empty in a job that is not heterogeneous
  std::uint32_t tasks = 0;
};

// Several components as one step, so that they are one MPI world.
Result<JoinedStep> join_step(const std::vector<StepComponent>& components, const JobRequest& job, const Run& run);

}  // namespace allot::slurm
