#pragma once

#include "client/dialects/slurm/listings/fields.h"
#include "common/text/json.h"

namespace allot::slurm {

// An item of sacct's "jobs", without its "steps"; and one of those.
Json accounted_job_json(const AccountingRow& row);
Json accounted_step_json(const AccountingRow& row);

}  // namespace allot::slurm
