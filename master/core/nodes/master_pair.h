#pragma once

#include <optional>
#include <string>

#include "master/core/effects/host.h"
#include "master/core/effects/outbox.h"
#include "master/core/nodes/node_registry.h"
#include "master/records/records.h"
#include "master/scheduler/scheduler.h"

namespace allot {

// What a standby means for the rest of the core: which host was the master when, what the workers are told, and what
// admins hear. Keeping the copy is not its business.
class MasterPair {
 public:
  // Notices if this master has taken over.
  MasterPair(Records& records, const Scheduler& scheduler, NodeRegistry& nodes, Host& host, Outbox& outbox, Time now);

  void advance(Time now);
  [[nodiscard]] std::optional<Time> wake_at() const { return wake_at_; }
  // After its inventory.
  void on_node_up(const Node& node);

  // Where the job was submitted, named as by Streams.
  [[nodiscard]] Result<std::string> submit_host_of(const StoredJob& job) const;
  [[nodiscard]] std::optional<api::PairView> view() const;

 private:
  void begin_tenure(const StandbyView& standby, Time now);
  [[nodiscard]] std::string move_dashboard(const StandbyView& standby);
  void watch_copy(const StandbyView& standby, Time now);
  void watch_etcd(const StandbyView& standby, Time now);
  bool take_news(bool is_well, std::optional<Time>& unwell_since, bool& told, Time now);
  void tell_admins(std::string event, const std::string& headline, const std::string& details);

  Records& records_;
  const Scheduler& scheduler_;
  NodeRegistry& nodes_;
  Host& host_;
  Outbox& outbox_;
  StoredPair stored_;
  std::optional<StandbyView> seen_;
  std::optional<Time> behind_since_;
  std::optional<Time> etcd_silent_since_;
  std::optional<Time> wake_at_;
};

}  // namespace allot
