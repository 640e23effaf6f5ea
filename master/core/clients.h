#pragma once

#include <compare>
#include <map>
#include <string>
#include <vector>

#include "master/core/fleet.h"

namespace allot {

// A client's connection, here or to the worker that relays for it.
struct ClientId {
  std::string via;  // that worker's node; empty on the master's host
  ConnectionId connection{};

  auto operator<=>(const ClientId&) const = default;
};

// The keys that `node` relays.
template <class Value>
std::vector<ClientId> clients_via(const std::map<ClientId, Value>& by_client, const std::string& node) {
  std::vector<ClientId> clients;
  for (auto at = by_client.lower_bound({node, {}}); at != by_client.end() && at->first.via == node; ++at) {
    clients.push_back(at->first);
  }
  return clients;
}

struct Caller {
  ClientId id;
  User user;
  bool trusted = false;  // its host may speak for root and for admins
  bool admin = false;

  [[nodiscard]] bool may_manage_jobs_of(Uid owner) const {
    return admin || (user.uid == owner && (owner != root_uid || trusted));
  }
};

// Gets a response to a client, wherever it is.
class Replies {
 public:
  Replies(Fleet& fleet, Outbox& outbox) : fleet_(fleet), outbox_(outbox) {}

  void send(const ClientId& client, api::Response response);

 private:
  Fleet& fleet_;
  Outbox& outbox_;
};

// A client whose relay or master restarted has a minute to come back, counted from when it could.
[[nodiscard]] bool has_stayed_away(Fleet& fleet, const std::string& via, Time since, Time now);
inline constexpr Duration absence_check_interval = std::chrono::seconds{5};

}  // namespace allot
