#include "master/core/nodes/join_tokens.h"

#include <algorithm>
#include <set>

#include "common/link/keys.h"
#include "common/text/address.h"
#include "common/text/endpoint.h"
#include "common/text/host_list.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot {
namespace {

constexpr std::string_view default_port = "7118";

// Of the public key, so it gives nothing away.
std::string id_of_token(const std::string& key) { return in_hex(key.substr(0, 5)); }

}  // namespace

void JoinTokens::issue(const api::IssueToken& terms, const Grant& grant, Time now, const Issued& then) {
  if (terms.local) {
    then(make(terms, grant, "", now), now);
    return;
  }
  if (const auto port = parse_integer(split_address(terms.listen, default_port).port, 0, UINT16_MAX); !port) {
    then(fail(port.error()), now);
    return;
  }
  ports_.enqueue([this, terms, grant, then] {
    open_port(terms.listen, [this, terms, grant, then](const Result<std::string>& bound, Time later) {
      then(bound ? Result<JoinToken>{make(terms, grant, *bound, later)} : fail(bound.error()), later);
    });
  });
}

api::TokenList JoinTokens::list(Time now) const {
  api::TokenList list{.listening_on = records_.setting<StoredAccess>().port};
  for (const auto& [key, token] : nodes_.tokens()) {
    if (now < token.expires) {
      list.tokens.push_back({.id = id_of_token(key),
                             .expires = token.expires,
                             .local = token.grant.local,
                             .only_user = token.grant.only_user,
                             .only_node = token.grant.overflow ? token.grant.overflow->node : "",
                             .standby = token.grant.standby});
    }
  }
  std::ranges::sort(list.tokens, {}, &api::TokenView::expires);
  return list;
}

Result<> JoinTokens::revoke(const api::RevokeTokens& request) {
  std::set<std::string> known;
  for (const auto& [key, token] : nodes_.tokens()) {
    known.insert(id_of_token(key));
  }
  for (const std::string& id : request.ids) {
    if (!known.contains(id)) {
      return fail(Error{.cause = fmt::format("no token has the id {}", in_quotes(id)),
                        .remedy = "`allot token list` shows them",
                        .fault = Fault::not_found});
    }
  }
  const std::set<std::string> named{request.ids.begin(), request.ids.end()};
  revoke_if([&](const StoredToken& token) { return request.all || named.contains(id_of_token(token.key)); });
  return {};
}

void JoinTokens::revoke_those_of(const Node& node) {
  // An overflow worker's token admits one name, and a local one never leaves the master's host.
  revoke_if([&](const StoredToken& token) {
    return !token.grant.overflow && (!token.grant.local || node.stored.grant.local);
  });
}

Result<> JoinTokens::check_for_standby(const std::string& key, Time now) const {
  const auto token = nodes_.tokens().find(key);
  if (token == nodes_.tokens().end() || token->second.expires <= now || !token->second.grant.standby) {
    return fail(Error{.cause = "this token cannot make a standby",
                      .remedy = "get one with `allot token --standby` on the master's host",
                      .fault = Fault::denied});
  }
  return {};
}

void JoinTokens::spend_for_standby(const std::string& key, const std::string& worker_key, Time now) {
  nodes_.revoke_token(key);
  nodes_.add_token({.key = worker_key, .expires = now + std::chrono::minutes{2}, .grant = {.local = true}}, now);
}

void JoinTokens::revoke_if(const std::function<bool(const StoredToken&)>& test) {
  std::vector<std::string> keys;
  for (const auto& [key, token] : nodes_.tokens()) {
    if (test(token)) {
      keys.push_back(key);
    }
  }
  for (const std::string& key : keys) {
    nodes_.revoke_token(key);
  }
}

void JoinTokens::close_port(const std::function<void(const Result<>&)>& then) {
  ports_.enqueue([this, then] {
    std::vector<std::string> remote;
    for (const StoredNode& node : records_.all<StoredNode>()) {
      if (!node.grant.local) {
        remote.push_back(node.name);
      }
    }
    if (!remote.empty()) {
      then(fail(Error{.cause = fmt::format("the port is still needed by {}", compress_hosts(remote)),
                      .remedy = "first `allot nodes remove` them; `allot token revoke --all` keeps new hosts out"}));
      return;
    }
    revoke_if([](const StoredToken& token) { return !token.grant.local; });
    records_.save(StoredAccess{.secret_key = records_.setting<StoredAccess>().secret_key});
    ports_.order(CloseWorkerPort{}, [then](const Result<std::string>& /*closed*/, Time /*now*/) { then({}); });
  });
}

void JoinTokens::open_port(const std::string& wanted, const PortOrders::Done& then) {
  const auto access = records_.setting<StoredAccess>();
  const Address present = split_address(access.port);
  const Address asked = split_address(wanted.empty() ? "0.0.0.0" : wanted, default_port);
  const bool same_host = asked.host == present.host || asked.host == access.host_as_asked;
  const bool same_port = asked.port == present.port || asked.port == "0";
  if (!access.port.empty() && (wanted.empty() || (same_host && same_port))) {
    ports_.order(OpenWorkerPort{access.port}, then);  // it may have been taken when the master started
    return;
  }
  ports_.order(OpenWorkerPort{asked.text()}, [this, access, asked, then](const Result<std::string>& bound, Time now) {
    if (bound) {
      records_.save(StoredAccess{.secret_key = access.secret_key, .port = *bound, .host_as_asked = asked.host});
    }
    then(bound, now);
  });
}

JoinToken JoinTokens::make(const api::IssueToken& terms, const Grant& grant, const std::string& port, Time now) {
  std::string endpoint = host_.facts().local_endpoint;
  if (!terms.local) {
    const Address bound = split_address(port);
    const std::string& reachable = bound.is_wildcard() ? host_.facts().name : bound.host;
    endpoint = tcp_endpoint_at({terms.host.empty() ? reachable : terms.host, bound.port});
  }
  // A token for the master's host may have been asked for on the standby's.
  const std::optional<StandbyView> standby = host_.standby();
  const KeyPair keys = KeyPair::from_secret(host_.random_bytes(key_bytes));
  const Token token{.endpoint = std::move(endpoint),
                    .master_key = KeyPair::from_secret(records_.setting<StoredAccess>().secret_key).public_key,
                    .secret_key = keys.secret_key,
                    .expires = now + terms.lifetime,
                    .other_endpoint = !standby      ? ""
                                      : terms.local ? standby->master_endpoint
                                                    : standby->endpoint};
  nodes_.add_token({.key = keys.public_key, .expires = token.expires, .grant = grant}, now);
  return {.issued = {.token = token.text(),
                     .expires = token.expires,
                     .listening_on = port,
                     .id = id_of_token(keys.public_key)},
          .key = keys.public_key};
}

}  // namespace allot
