#include "master/core/invitation.h"

#include "common/link/keys.h"
#include "common/model/try.h"
#include "common/text/address.h"
#include "common/text/units.h"

namespace allot {
namespace {

constexpr std::string_view default_port = "7118";

// Returns the port as bound.
Result<std::string> ensure_port(const std::string& wanted, Records& records, Host& host) {
  auto access = records.setting<StoredAccess>();
  const Address present = split_address(access.port);
  const Address asked = split_address(wanted.empty() ? "0.0.0.0" : wanted, default_port);
  const bool same_host = asked.host == present.host || asked.host == access.host_as_asked;
  const bool same_port = asked.port == present.port || asked.port == "0";
  if (!access.port.empty() && (wanted.empty() || (same_host && same_port))) {
    return host.open_port(access.port);  // it may have been taken when the master started
  }
  TRY(parse_integer(asked.port, 0, UINT16_MAX));
  access.port = TRY(host.open_port(asked.text()));
  access.host_as_asked = asked.host;
  records.save(access);
  return access.port;
}

}  // namespace

Result<Invitation> invite(const api::IssueToken& terms, const Grant& grant, Records& records, Fleet& fleet, Host& host,
                          Time now) {
  api::IssuedToken reply{.expires = now + terms.lifetime};
  std::string endpoint = host.facts().local_endpoint;
  if (!terms.local) {
    reply.listening_on = TRY(ensure_port(terms.listen, records, host));
    const Address bound = split_address(reply.listening_on);
    const std::string& reachable = bound.is_wildcard() ? host.facts().name : bound.host;
    endpoint = fmt::format("tcp://{}:{}", terms.host.empty() ? reachable : terms.host, bound.port);
  }
  const KeyPair keys = KeyPair::from_secret(host.random_bytes(key_bytes));
  fleet.add_token({.key = keys.public_key, .expires = reply.expires, .grant = grant}, now);
  reply.token = Token{.endpoint = std::move(endpoint),
                      .master_key = KeyPair::from_secret(records.setting<StoredAccess>().secret_key).public_key,
                      .secret_key = keys.secret_key,
                      .expires = reply.expires}
                    .text();
  return Invitation{.issued = std::move(reply), .key = keys.public_key};
}

}  // namespace allot
