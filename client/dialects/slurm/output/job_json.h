#pragma once

#include "client/dialects/slurm/output/job_row.h"
#include "common/text/json.h"

// The items of a JsonListing, as squeue and scontrol have them.
namespace allot::slurm {

// For "jobs".
Json job_json(const JobRow& row);
// For "jobs", with --only-job-state.
Json job_state_json(const JobRow& row);
// For "steps".
Json step_json(const JobRow& row);

}  // namespace allot::slurm
