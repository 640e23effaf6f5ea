#pragma once

#include <map>
#include <string>

#include "master/core/clients/clients.h"
#include "master/core/effects/host.h"
#include "master/records/records.h"

namespace allot {

// The tokens with which the gateway acts for users. Only their hashes are kept.
class ApiTokens {
 public:
  ApiTokens(Records& records, const NodeRegistry& nodes, Clients& clients, Host& host);

  Result<api::IssuedApiToken> issue(const Caller& caller, const api::IssueApiToken& terms, Time now);

  // Null unless it is good.
  [[nodiscard]] const StoredApiToken* find(std::string_view token, Time now) const;

  [[nodiscard]] std::optional<api::ApiTokenView> shown_by(const Caller& caller) const;
  [[nodiscard]] api::ApiTokenList list(std::optional<Uid> only_user, Time now) const;

  // All that are named, or none.
  Result<> revoke(const Caller& caller, const api::RevokeApiTokens& request);

  // It could have vouched for anyone.
  void revoke_those_made_on(const std::string& node);

  // Answers the caller when the token that was shown is no longer good.
  void await_end(const Caller& caller, Time now);

 private:
  struct Waiter {
    std::string hash;
    Clients::Watch watch;
    Clients::Timer timer;
  };

  [[nodiscard]] bool is_good(const StoredApiToken& token, Time now) const;
  void erase_if(const std::function<bool(const StoredApiToken&)>& test);

  Records& records_;
  const NodeRegistry& nodes_;
  Clients& clients_;
  Host& host_;
  std::map<std::string, StoredApiToken> by_hash_;
  std::map<ClientId, Waiter> waiters_;
};

}  // namespace allot
