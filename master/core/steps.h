#pragma once

#include <compare>
#include <deque>
#include <map>
#include <optional>
#include <string>

#include "master/core/clients.h"
#include "master/core/runs.h"

namespace allot {

// Lays steps out inside runs, and routes the traffic between each step's client and its nodes without reading it.
class StepRouter {
 public:
  StepRouter(Records& records, Fleet& fleet, Runs& runs, Replies& replies, Time now);

  // Replies with the layout once there is room. The caller has checked that the run is the client's.
  Result<> open(const ClientId& client, const Run& run, const StepRequest& request);
  Result<> resume(const ClientId& client, RunId run, StepId step);

  void from_client(const ClientId& client, api::StepTraffic traffic);
  void from_node(const std::string& node, link::StepBytes bytes);

  void client_closed(const ClientId& client);
  void node_departed(const std::string& node, Time now);
  void node_back(const std::string& node);
  void run_over(const RunOver& over);

  void close_abandoned(Time now);
  [[nodiscard]] std::optional<Time> wake_at() const { return next_check_; }

 private:
  struct Key {
    RunId run;
    StepId step{};

    auto operator<=>(const Key&) const = default;
  };
  struct Step {
    StoredStep stored;
    std::optional<ClientId> client;
    Time away_since;
  };
  struct Queued {
    ClientId client;
    StepRequest request;
  };

  [[nodiscard]] std::map<std::string, Cpus> cpus_taken(RunId run) const;
  bool try_opening(const ClientId& client, const Run& run, const StepRequest& request);
  void open_queued(RunId run);
  void unqueue_if(const auto& is_gone);
  void attach(const Key& key, const ClientId& client);
  void close(Key key);

  Records& records_;
  Fleet& fleet_;
  Runs& runs_;
  Replies& replies_;
  std::map<Key, Step> steps_;
  std::map<ClientId, Key> by_client_;
  std::map<RunId, std::deque<Queued>> queued_;
  std::optional<Time> next_check_;
};

}  // namespace allot
