#pragma once

#include <functional>
#include <optional>
#include <string>

#include "master/core/clients/clients.h"

namespace allot {

// Ties an allocation or a step to its client. It expires when the client closes its connection. A client whose relay
// or master restarted has a minute to come back, counted from when it could.
class ClientLease {
 public:
  // May destroy the lease.
  using Expired = std::function<void(Disconnect how, Time now)>;

  ClientLease(Clients& clients, Expired expired) : clients_(clients), expired_(std::move(expired)) {}
  ClientLease(const ClientLease&) = delete;
  ClientLease& operator=(const ClientLease&) = delete;

  void attach(const ClientId& client);
  void await_return(const std::string& via, Time now);
  // None while it is away.
  [[nodiscard]] const std::optional<ClientId>& client() const { return client_; }

 private:
  void check_later(const std::string& via, Time away_since, Time now);
  void expire(Disconnect how, Time now);

  Clients& clients_;
  Expired expired_;
  std::optional<ClientId> client_;
  Clients::Watch watch_;
  Clients::Timer next_check_;
};

}  // namespace allot
