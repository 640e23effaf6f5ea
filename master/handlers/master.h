#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "master/core/effects/host.h"
#include "master/core/effects/outbox.h"
#include "master/records/stored.h"
#include "master/store/tables.h"

namespace allot {

struct Caller;
struct ClientId;
struct MasterState;
struct Node;

// The master without its I/O. A turn is any number of events and then conclude(); the caller commits what that has
// staged in the tables, and only then carries out the outbox. Any call may throw StoreFailure.
class Master {
 public:
  Master(Tables& tables, Host& host, Time now);
  Master(const Master&) = delete;
  Master& operator=(const Master&) = delete;
  ~Master();

  // Its key, made on first use, and its TCP port.
  StoredAccess access();
  // None unless someone has asked for it.
  [[nodiscard]] std::optional<api::Dashboard> dashboard() const;
  // As if an admin had asked.
  Result<> apply_site(const std::string& text, Time now, const std::string& admin = "root");

  [[nodiscard]] bool admits(const std::string& key, Time now) const;
  [[nodiscard]] const SiteFailover& failover() const;
  [[nodiscard]] Result<> check_standby_token(const std::string& key, Time now) const;
  void spend_standby_token(const std::string& key, const std::string& worker_key, Time now);

  void on_client_frame(ConnectionId connection, Uid uid, Gid gid, std::string_view frame, Time now);
  void on_client_closed(ConnectionId connection, Time now);
  void on_worker_frame(const std::string& address, const std::string& key, std::string_view frame, Time now);
  void on_worker_gone(const std::string& address, Time now);
  void on_port_order_done(const Result<std::string>& bound, Time now);
  void on_long_read_done(std::uint64_t id, Result<std::string> frame, Time now);
  void on_submitted(const ProvisionRequest& request, const Result<std::string>& outcome, Time now);
  void on_delivered(std::uint64_t id, const Result<std::string>& outcome, Time now);
  void on_command_done(const NodeCommand& order, const Result<std::string>& outcome, Time now);

  [[nodiscard]] Outbox conclude(Time now);
  // How long conclude() and the commit took, in a turn that changed something.
  void count_turn(Duration deciding, Duration committing);
  [[nodiscard]] std::optional<Time> wake_at() const;

 private:
  // None: it is not known yet.
  std::optional<Result<Caller>> identify(const Node* relay, const ClientId& client, Uid uid, Gid gid, Time now);
  // The same, and `uid` becomes that of the token's user.
  std::optional<Result<Caller>> identify_for_gateway(const ClientId& client, std::string_view frame, Uid& uid,
                                                     Time now);
  void serve(const Node* relay, ConnectionId connection, Uid uid, Gid gid, std::string_view frame, Time now);
  void take(Node& node, link::Up message, Time now);
  void take_inventory(Node& node, const link::Inventory& inventory, Time now);
  void end_event(Time now);

  std::unique_ptr<MasterState> state_;
  bool turn_is_due_ = true;
};

}  // namespace allot
