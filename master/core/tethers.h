#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "master/core/clients.h"

namespace allot {

// Ties each allocation to the client that it was made for, so that it does not outlive it.
class Tethers {
 public:
  explicit Tethers(Fleet& fleet) : fleet_(fleet) {}

  void tie(JobId job, const ClientId& client);
  // Its client may be alive, but its connection went with a daemon.
  void await_return(JobId job, const std::string& via, Time now);
  void relay_departed(const std::string& node, Time now);
  void untie(JobId job) { tethers_.erase(job); }

  // These two return the allocations to cancel.
  std::vector<JobId> client_closed(const ClientId& client);
  std::vector<JobId> take_abandoned(Time now);
  [[nodiscard]] std::optional<Time> wake_at() const { return next_check_; }

 private:
  struct Tether {
    ClientId client;
    std::optional<Time> away_since;
  };

  std::vector<JobId> take_if(const auto& is_loose);

  Fleet& fleet_;
  std::map<JobId, Tether> tethers_;
  std::optional<Time> next_check_;
};

}  // namespace allot
