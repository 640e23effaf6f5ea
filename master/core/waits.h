#pragma once

#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "master/core/clients.h"
#include "master/core/runs.h"

namespace allot {

struct NamedTasks {
  JobId job{};
  TaskSet tasks;
};

// The clients that wait for jobs to start or finish. Each watches one job at a time, so a change costs nothing for
// those that wait on others.
class Waits {
 public:
  Waits(const Scheduler& scheduler, const Runs& runs, Replies& replies)
      : scheduler_(scheduler), runs_(runs), replies_(replies) {}

  void add(const ClientId& client, std::vector<NamedTasks> wanted, api::Until until, std::optional<Time> deadline);
  void job_changed(JobId job);
  void expire(Time now);
  [[nodiscard]] std::optional<Time> wake_at() const;

  void drop(const ClientId& client);
  void drop_relayed_by(const std::string& node);

 private:
  struct Wait {
    std::vector<NamedTasks> wanted;  // it watches the last
    api::Until until;
    std::optional<Time> deadline;
  };

  [[nodiscard]] bool is_reached(const NamedTasks& named, api::Until until) const;
  void advance(const ClientId& client);

  const Scheduler& scheduler_;
  const Runs& runs_;
  Replies& replies_;
  std::map<ClientId, Wait> waits_;
  std::set<std::pair<JobId, ClientId>> watchers_;
  std::set<std::pair<Time, ClientId>> deadlines_;
};

}  // namespace allot
