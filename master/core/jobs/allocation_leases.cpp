#include "master/core/jobs/allocation_leases.h"

namespace allot {

ClientLease& AllocationLeases::of(JobId job) {
  const auto cancel = [this, job](Disconnect how, Time now) {
    drop(job);
    const Outcome outcome{.ending = Ending::cancelled,
                          .detail = how == Disconnect::closed ? "cancelled because its client has gone"
                                                              : "cancelled because its client did not come back"};
    scheduler_.cancel(job, TaskSet{{job, 1}}, outcome, now);
  };
  return leases_.try_emplace(job, clients_, cancel).first->second;
}

}  // namespace allot
