#pragma once

#include "client/dialects/slurm/output/job_row.h"
#include "client/dialects/slurm/output/layout.h"

namespace allot::slurm {

const Fields<JobRow>& squeue_fields();

struct AccountingRow : JobRow {
  bool shows_usage = false;  // on the batch step, as Slurm has it, or on the job where no step is listed
  Time since{};              // --truncate cuts its times to these
  Time until = Time::max();

  [[nodiscard]] std::optional<Time> truncated(std::optional<Time> time) const;
  [[nodiscard]] std::chrono::seconds counted_time() const;
};

const Fields<AccountingRow>& sacct_fields();

}  // namespace allot::slurm
