#pragma once

#include <map>

#include "master/core/clients/client_lease.h"

namespace allot {

// Cancels an allocation when the client that it was made for has gone.
class AllocationLeases {
 public:
  AllocationLeases(Scheduler& scheduler, Clients& clients) : scheduler_(scheduler), clients_(clients) {}

  // Made on first use.
  ClientLease& of(JobId job);
  void drop(JobId job) { leases_.erase(job); }

 private:
  Scheduler& scheduler_;
  Clients& clients_;
  std::map<JobId, ClientLease> leases_;
};

}  // namespace allot
