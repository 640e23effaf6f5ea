#pragma once

#include <compare>
#include <optional>
#include <string>

#include "master/core/clients/callbacks.h"
#include "master/core/nodes/node_registry.h"

namespace allot {

// A client's connection, here or to the worker that relays for it.
struct ClientId {
  std::string via;  // that worker's node; empty on the master's host
  ConnectionId connection{};

  auto operator<=>(const ClientId&) const = default;
};

struct Caller {
  ClientId id;
  User user;
  bool trusted = false;  // its host may speak for root and for admins
  bool admin = false;
  std::string token;  // the hash of the one that the gateway has shown for them

  [[nodiscard]] bool may_manage_jobs_of(Uid owner) const {
    return admin || (user.uid == owner && (owner != root_uid || trusted));
  }
};

enum class Disconnect {
  closed,
  relay_lost,  // the client may be alive, and come back
};

// Gets a response to a client, wherever it is. Whatever is kept for a client, such as a request that waits for its
// answer, registers here to learn when the client has gone or its time is up.
class Clients {
 public:
  using Watches = Callbacks<ClientId, Disconnect, Time>;
  using Watch = Watches::Handle;
  using Timers = Callbacks<Time, Time>;
  using Timer = Timers::Handle;

  Clients(NodeRegistry& nodes, Outbox& outbox) : nodes_(nodes), outbox_(outbox) {}

  void send(const ClientId& client, api::Response response);
  void send_encoded(const ClientId& client, std::string frame);

  [[nodiscard]] Watch on_disconnect(const ClientId& client, Watches::Function function);
  void closed(const ClientId& client, Time now);
  void relay_lost(const std::string& node, Time now);

  // Setting the clock back does not make the span longer.
  [[nodiscard]] Timer after(Duration span, Time now, Timers::Function function);
  void run_timers(Time now);
  [[nodiscard]] std::optional<Time> wake_at() const;

  // Null for a client on the master's host.
  [[nodiscard]] const Node* relay(const std::string& via) const { return nodes_.find(via); }

 private:
  Time steady(Time now);

  NodeRegistry& nodes_;
  Outbox& outbox_;
  Watches watches_;
  Timers timers_;  // by steady()
  Time last_now_;
  Duration set_back_{};  // in all
};

}  // namespace allot
