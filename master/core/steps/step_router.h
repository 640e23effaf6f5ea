#pragma once

#include <compare>
#include <deque>
#include <map>
#include <string>

#include "master/core/clients/client_lease.h"
#include "master/core/runs/run_table.h"

namespace allot {

// Lays steps out inside runs, and routes the traffic between each step's client and its nodes without reading it.
class StepRouter {
 public:
  StepRouter(Records& records, NodeRegistry& nodes, RunTable& runs, Clients& clients, Time now);

  // Replies with the layout once there is room. The caller has checked that the run is the client's.
  Result<> open(const ClientId& client, const Run& run, const StepRequest& request);
  Result<> resume(const ClientId& client, RunId run, StepId step);

  void from_client(const ClientId& client, api::StepTraffic traffic);
  void from_node(const std::string& node, link::StepBytes bytes);

  void node_back(const std::string& node);
  void node_unreachable(const std::string& node);
  void run_ended(RunId run, const Outcome& outcome);

 private:
  struct Key {
    RunId run;
    StepId step{};

    auto operator<=>(const Key&) const = default;
  };
  struct Step {
    Step(Clients& clients, ClientLease::Expired expired) : lease(clients, std::move(expired)) {}

    StoredStep stored;
    ClientLease lease;
  };
  struct Attachment {
    Key key;
    Clients::Watch watch;
  };
  struct Queued {
    ClientId client;
    StepRequest request;
    Clients::Watch watch;
  };

  [[nodiscard]] std::map<std::string, Cpus> cpus_taken(RunId run) const;
  bool try_opening(const ClientId& client, const Run& run, const StepRequest& request);
  void open_queued(RunId run);
  Step& add(const StoredStep& stored);
  void unqueue(const ClientId& client);
  void close_step_of(const ClientId& client);
  void attach(const Key& key, const ClientId& client);
  void close(Key key);

  Records& records_;
  NodeRegistry& nodes_;
  RunTable& runs_;
  Clients& clients_;
  std::map<Key, Step> steps_;
  std::map<ClientId, Attachment> by_client_;
  std::map<RunId, std::deque<Queued>> queued_;
};

}  // namespace allot
