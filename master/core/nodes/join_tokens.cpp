#include "master/core/nodes/join_tokens.h"

#include "common/link/keys.h"
#include "common/text/address.h"
#include "common/text/units.h"

namespace allot {
namespace {

constexpr std::string_view default_port = "7118";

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
    endpoint = fmt::format("tcp://{}:{}", terms.host.empty() ? reachable : terms.host, bound.port);
  }
  const KeyPair keys = KeyPair::from_secret(host_.random_bytes(key_bytes));
  const Token token{.endpoint = std::move(endpoint),
                    .master_key = KeyPair::from_secret(records_.setting<StoredAccess>().secret_key).public_key,
                    .secret_key = keys.secret_key,
                    .expires = now + terms.lifetime};
  nodes_.add_token({.key = keys.public_key, .expires = token.expires, .grant = grant}, now);
  return {.issued = {.token = token.text(), .expires = token.expires, .listening_on = port}, .key = keys.public_key};
}

}  // namespace allot
