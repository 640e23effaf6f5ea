#pragma once

#include <compare>
#include <deque>
#include <map>
#include <string>

#include "master/core/clients/client_lease.h"
#include "master/core/runs/run_table.h"
#include "master/core/steps/step_load.h"

namespace allot {

Error job_is_ending();

// Lays steps out inside runs and records them. It routes the traffic between a step's client and its nodes unread.
class StepRouter {
 public:
  StepRouter(Records& records, NodeRegistry& nodes, RunTable& runs, Clients& clients, Time now);

  // Replies with the layout once there is room. The caller has checked that the run is the client's.
  Result<> open(const ClientId& client, const Run& run, const StepRequest& request, Time now);
  Result<> resume(const ClientId& client, const StepKey& key, Time now);
  // On its client's word. It may have ended already.
  void end(const StepKey& key, const Outcome& outcome, Time now);

  // These two are for a step that is open.
  // Gently, it stays open until its client has the tasks' last output. A second time, it is closed in any case.
  void cancel(const StepKey& key, Outcome why, bool gently, Time now);
  Result<> signal(const StepKey& key, std::uint32_t signal);
  [[nodiscard]] bool is_open(const StepKey& key) const { return steps_.contains(key); }
  [[nodiscard]] Consumption used_by(const StepKey& key) const;

  void from_client(const ClientId& client, api::StepTraffic traffic);
  void from_node(const std::string& node, link::StepBytes bytes);
  void on_samples(const std::string& node, std::span<const link::Sample> samples);

  void node_back(const std::string& node);
  void node_unreachable(const std::string& node);
  // The run is ending.
  void refuse_queued(RunId run);
  void run_ended(RunId run, const Outcome& outcome, Time ended);

 private:
  struct Step {
    Step(Clients& clients, ClientLease::Expired expired) : lease(clients, std::move(expired)) {}

    StoredStep stored;
    ClientLease lease;
    std::map<std::string, Consumption> sampled;  // by node
    std::optional<Outcome> cancellation;
  };
  struct Attachment {
    StepKey key;
    Clients::Watch watch;
  };
  struct Queued {
    ClientId client;
    StepRequest request;
    Clients::Watch watch;
  };

  // Without that of `within`, and of the steps that it is within.
  [[nodiscard]] StepLoads loads_of(RunId run, std::optional<StepId> within) const;
  void keep_record(const StepView& record);
  // Adds the step to `loads`.
  bool try_opening(const ClientId& client, const Run& run, const StepRequest& request, StepLoads& loads, Time now);
  void open_queued(RunId run, Time now);
  Step& add(const StoredStep& stored);
  void unqueue(const ClientId& client);
  void close_step_of(const ClientId& client, Time now);
  void attach(const StepKey& key, const ClientId& client);
  // Takes it out of the table and the store, and keeps its record.
  StepLayout remove(const StepKey& key, Outcome outcome, Time ended);
  void close(StepKey key, Outcome outcome, Time now);

  Records& records_;
  NodeRegistry& nodes_;
  RunTable& runs_;
  Clients& clients_;
  std::map<StepKey, Step> steps_;
  std::map<ClientId, Attachment> by_client_;
  std::map<RunId, std::deque<Queued>> queued_;
};

}  // namespace allot
