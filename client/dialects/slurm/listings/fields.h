#pragma once

#include "client/dialects/slurm/output/job_row.h"
#include "client/dialects/slurm/output/layout.h"

namespace allot::slurm {

const Fields<JobRow>& squeue_fields();

struct AccountingRow : JobRow {
  bool shows_usage = false;  // on the batch step, as Slurm has it, or on the job where no step is listed
};

const Fields<AccountingRow>& sacct_fields();

}  // namespace allot::slurm
