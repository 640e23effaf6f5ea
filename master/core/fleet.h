#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "common/protocol/channel.h"
#include "master/core/host.h"
#include "master/core/outbox.h"
#include "master/records/records.h"
#include "master/scheduler/scheduler.h"

namespace allot {

struct Session {
  std::string address;
  link::Channel channel;
  link::Settings settings;  // as last sent
  std::optional<Time> reconciled;
};

struct Node {
  StoredNode stored;
  std::optional<Session> session;
  link::Health health;
  std::set<RunId> strays;  // replaced attempts, which must die before it takes new work
  std::string drained;     // the reason, whoever gave it, as last logged
  Time heard;
  std::optional<Time> outer_job_ends;  // of an overflow worker
  bool lost = false;

  [[nodiscard]] const std::string& name() const { return stored.name; }
  [[nodiscard]] bool connected() const { return session && session->reconciled; }
  // A worker that is not root speaks for its own user alone.
  [[nodiscard]] std::optional<Uid> only_user() const;
};

// Who the nodes are, and which of them can be reached: keys, tokens, sessions and silence. It knows no jobs.
class Fleet {
 public:
  // Node timeouts count from `now`.
  Fleet(Records& records, Scheduler& scheduler, Host& host, Outbox& outbox, Time now);

  [[nodiscard]] bool admits(const std::string& key, Time now) const;
  void add_token(const StoredToken& token, Time now);
  void revoke_token(const std::string& key);

  // Deals with joining, greeting and numbering. Returns the sender if the message is the next of its session.
  Node* receive(const std::string& address, const std::string& key, const link::Up& message, Time now);
  void refuse(const std::string& address, Error why);
  void connection_lost(const std::string& address, Time now);
  // After this the node is connected, and orders reach it.
  void take_inventory(Node& node, const link::Inventory& inventory, Time now);
  void set_health(Node& node, link::Health health, Time now);
  void add_stray(Node& node, RunId run);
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
  void site_changed(Time now);

  // Ends the sessions that have fallen silent, and returns the nodes that now count as lost.
  std::vector<std::string> check_silence(Time now);
  [[nodiscard]] std::optional<Time> wake_at() const { return next_check_; }
  // The nodes whose session has ended since the last call.
  std::vector<std::string> take_departed() { return std::exchange(departed_, {}); }

  Node* find(const std::string& name);
  [[nodiscard]] bool is_connected(const std::string& name) const;
  [[nodiscard]] bool is_trusted(const Node& node) const;

 private:
  template <class Order>
  void send_in_session(Session& session, Order&& order) {
    outbox_.orders.push_back({session.address, session.channel.wrap<link::Down>(std::forward<Order>(order))});
  }

  Result<> join(const std::string& token_key, const link::Join& join, Time now);
  void greet(Node& node, const std::string& address, const link::Hello& hello, Time now);
  void end_session(Node& node, std::string_view why, Time now);
  void note(EventKind kind, const std::string& node, std::string_view what, Time now);
  [[nodiscard]] link::Settings settings_for(const std::string& name) const;
  [[nodiscard]] Duration heartbeat_interval() const;

  Records& records_;
  Scheduler& scheduler_;
  Host& host_;
  Outbox& outbox_;
  std::map<std::string, Node> nodes_;
  std::unordered_map<std::string, Node*> by_key_;
  std::unordered_map<std::string, Node*> by_address_;
  std::map<std::string, StoredToken> tokens_;
  std::vector<std::string> departed_;
  std::optional<Time> next_check_;
};

}  // namespace allot
