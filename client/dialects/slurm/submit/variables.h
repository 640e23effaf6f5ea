#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "client/dialects/slurm/shape.h"
#include "client/dialects/slurm/submit/placement.h"
#include "common/model/job.h"
#include "common/options/option.h"

// The variables that Slurm's commands read, and as patterns those that its jobs do.
namespace allot::slurm {

// "SBATCH_" and "TIMELIMIT" stand for --time. Variables for options that `options` lacks are left alone.
std::vector<Given> options_from_environment(std::string_view prefix, const Options& options);

Result<Labels> job_variables(const JobRequest& job, const Shape& shape);
// Of a heterogeneous job, over job_variables(): each component's with a suffix, and the first one's also without.
Labels component_variables(const Demand& demand, std::span<const Shape> shapes);
Labels distribution_variables(const Distribution& distribution);
// For each task of a step, over its job's.
Labels step_variables(const Shape& shape);

}  // namespace allot::slurm
