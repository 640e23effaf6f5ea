#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/model/job.h"

namespace allot {

// This process's umask, soft limits and environment, less whatever a job that encloses it has set, and less the limit
// on locked memory.
Context capture_context();
std::vector<SoftLimit> soft_limits();
// Every NAME=value of this process.
std::vector<std::string> whole_environment();
// For a job that does not inherit the environment: keeps only the way to the cluster, and asks for login_basics.
void drop_environment(Context& context);

// On Context::environment, which is the place for a user's own variables.
std::optional<std::string> find_variable(const Context& context, std::string_view name);
void set_variable(Context& context, std::string_view name, std::string_view value);
// "NAME=value", or "NAME" to take the value from this process, if it has one.
Result<> export_variable(Context& context, std::string_view assignment);

// For a job of whole nodes that has not said how many tasks it has. Without it, mpirun has a slot for each task.
void give_mpirun_every_cpu(Context& context);

// Adds ALLOT_JOB_VARIABLES, which lists the names in Context::variables and Launch::variables. That is how
// capture_context() in the job tells a dialect's SLURM_JOB_ID from the user's SLURM_TIME_FORMAT. Client::submit calls
// it.
void declare_job_variables(Submission& submission);

}  // namespace allot
