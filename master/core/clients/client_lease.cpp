#include "master/core/clients/client_lease.h"

#include <algorithm>

namespace allot {
namespace {

constexpr Duration absence_check_interval = std::chrono::seconds{5};

bool has_stayed_away(const Node* relay, Time since, Time now) {
  constexpr Duration grace = std::chrono::minutes{1};
  if (relay != nullptr && !relay->lost) {
    return relay->connected() && now >= std::max(since, *relay->session->reconciled) + grace;
  }
  return now >= since + grace;
}

}  // namespace

void ClientLease::attach(const ClientId& client) {
  client_ = client;
  next_check_ = {};
  watch_ = clients_.on_disconnect(client, [this, via = client.via](Disconnect how, Time now) {
    if (how == Disconnect::closed) {
      expire(how, now);
    } else {
      await_return(via, now);
    }
  });
}

void ClientLease::await_return(const std::string& via, Time now) {
  client_.reset();
  watch_ = {};
  check_later(via, now, now);
}

void ClientLease::check_later(const std::string& via, Time away_since, Time now) {
  next_check_ = clients_.after(absence_check_interval, now, [this, via, away_since](Time later) {
    if (has_stayed_away(clients_.relay(via), away_since, later)) {
      expire(Disconnect::relay_lost, later);
    } else {
      check_later(via, away_since, later);
    }
  });
}

void ClientLease::expire(Disconnect how, Time now) {
  const Expired expired = expired_;  // a copy, since the call may destroy this lease
  expired(how, now);
}

}  // namespace allot
