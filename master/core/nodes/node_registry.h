#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "master/core/effects/host.h"
#include "master/core/effects/outbox.h"
#include "master/core/nodes/provider.h"
#include "master/records/records.h"
#include "master/scheduler/scheduler.h"

namespace allot {

// Who the nodes are, and which of them can be reached: keys, tokens, sessions and silence. It knows no jobs.
class NodeRegistry {
 public:
  // Node timeouts count from `now`.
  NodeRegistry(Records& records, Scheduler& scheduler, Host& host, Outbox& outbox, Time now);
  void add_provider(NodeProvider& provider) { providers_.push_back(&provider); }
  void add_lender(NodeLender& lender) {
    add_provider(lender);
    lenders_.push_back(&lender);
  }
  // Once the providers are added.
  void offer_all(Time now);

  [[nodiscard]] bool admits(const std::string& key, Time now) const;
  void add_token(const StoredToken& token, Time now);
  void revoke_token(const std::string& key);
  // By key. Some may have expired.
  [[nodiscard]] const std::map<std::string, StoredToken>& tokens() const { return tokens_; }

  // Deals with joining, Hello and numbering. Returns the sender if the message is the next of its session.
  Node* receive(const std::string& address, const std::string& key, const link::Up& message, Time now);
  void refuse(const std::string& address, Error why);
  void connection_lost(const std::string& address, Time now);
  void end_session(Node& node, std::string_view why, Time now);
  // In the log of events, and in the master's.
  void note(EventKind kind, const std::string& node, std::string_view what, Time now);
  // After this the node is connected, and orders reach it.
  void take_inventory(Node& node, const link::Inventory& inventory, Time now);
  void set_health(Node& node, link::Health health, Time now);
  void add_replaced_run(Node& node, RunId run);
  // Tells the scheduler, and the log, how the node stands.
  void offer(Node& node, Time now);

  // Dropped if the node is not connected: reconciling makes up for it.
  template <class Order>
  void send(const std::string& name, Order&& order) {
    if (Node* node = find(name); node != nullptr && node->connected()) {
      send_in_session(*node->session, std::forward<Order>(order));
    }
  }

  void set_drained(Node& node, std::string reason, Time now);
  void remove(const std::string& name, Time now);
  void site_changed(const Site& before, Time now);
  // When Host::standby() has changed. Any message carries the term.
  void tell_of_masters(bool has_new_term);
  // When it is no longer the standby. A worker of this host that is away regains its standing with its inventory.
  void distrust_other_host();

  // Ends the sessions that have fallen silent, and returns the nodes that now count as lost.
  std::vector<std::string> check_silence(Time now);
  [[nodiscard]] Duration heartbeat_interval() const;
  [[nodiscard]] std::optional<Time> wake_at() const { return next_check_; }
  // The nodes whose session has ended since the last call.
  std::vector<std::string> take_departed() { return std::exchange(departed_, {}); }

  Node* find(const std::string& name);
  [[nodiscard]] const Node* find(const std::string& name) const;
  [[nodiscard]] bool is_connected(const std::string& name) const;
  // Those that are connected from the master's own host.
  [[nodiscard]] std::vector<const Node*> local_nodes() const;
  // In host_order.
  [[nodiscard]] std::vector<std::string> connected_names() const;
  [[nodiscard]] bool is_trusted(const Node& node) const;
  // Refuses an order that some node of the run would ignore.
  [[nodiscard]] Result<> check_capabilities(const Run& run, Capabilities needed) const;

  [[nodiscard]] const std::vector<NodeProvider*>& providers() const { return providers_; }
  // Null for a node that only an admin starts and stops.
  [[nodiscard]] NodeProvider* provider_of(const std::string& name) const;
  // Null for one of the cluster's own.
  [[nodiscard]] NodeLender* lender_of(const std::string& name) const;
  [[nodiscard]] const std::map<std::string, Node>& all() const { return nodes_; }

 private:
  template <class Order>
  void send_in_session(Session& session, Order&& order) {
    outbox_.orders.push_back({session.address, session.channel.wrap<link::Down>(std::forward<Order>(order))});
  }

  Result<> join(const std::string& token_key, const link::Join& join, Time now);
  void greet(Node& node, const std::string& address, const link::Hello& hello, Time now);
  void renew_settings(Node& node);
  [[nodiscard]] link::Settings settings_for(const std::string& name) const;

  Records& records_;
  Scheduler& scheduler_;
  Host& host_;
  Outbox& outbox_;
  std::map<std::string, Node> nodes_;
  std::unordered_map<std::string, Node*> by_key_;
  std::unordered_map<std::string, Node*> by_address_;
  std::map<std::string, StoredToken> tokens_;
  std::vector<NodeProvider*> providers_;
  std::vector<NodeLender*> lenders_;  // among those
  std::vector<std::string> departed_;
  std::optional<Time> next_check_;
};

}  // namespace allot
