#pragma once

#include <map>
#include <vector>

#include "master/core/clients/clients.h"
#include "master/core/runs/run_table.h"

namespace allot {

struct NamedTasks {
  JobId job{};
  TaskSet tasks;
};

// The clients that wait for jobs to start or finish. Each watches one job at a time, so a change costs nothing for
// those that wait on others.
class JobWaits {
 public:
  JobWaits(const Scheduler& scheduler, const RunTable& runs, Clients& clients)
      : scheduler_(scheduler), runs_(runs), clients_(clients) {}

  void add(const ClientId& client, std::vector<NamedTasks> wanted, const api::Await& request, Time now);
  void job_changed(JobId job) { by_job_.call(job, job); }

 private:
  struct Wait {
    std::vector<NamedTasks> wanted;  // it watches the last
    api::Until until = api::Until::finished;
    Callbacks<JobId>::Handle on_change;
    Clients::Watch watch;
    Clients::Timer timeout;
  };

  [[nodiscard]] bool is_reached(const NamedTasks& named, api::Until until) const;
  void check(const ClientId& client);
  void answer(const ClientId& client, bool reached);

  const Scheduler& scheduler_;
  const RunTable& runs_;
  Clients& clients_;
  Callbacks<JobId> by_job_;
  std::map<ClientId, Wait> waits_;
};

}  // namespace allot
