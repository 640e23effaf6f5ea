#include "gateway/guard.h"

#include <algorithm>

#include <sodium/utils.h>

#include "common/protocol/api.h"
#include "common/text/strings.h"

namespace allot::gateway {
namespace {

// Any port will do, since a tunnel may change it.
std::optional<Address> host_of(const Request& request) {
  const std::string text = lower(request.headers["host"]);
  const Address host = split_address(text, "80");
  const bool sound = !text.empty() && !text.starts_with(':') && !host.port.empty() &&
                     host.port.find_first_not_of("0123456789") == std::string::npos;
  return sound ? std::optional{host} : std::nullopt;
}

// A host's ports all share its cookies, and may be tunnels to several clusters.
std::string cookie_name(const Request& request) { return "allot_token_" + host_of(request).value_or(Address{}).port; }

std::string bearer_token_in(const Request& request) {
  const auto parts = words(request.headers["authorization"]);
  return parts.size() == 2 && equal_ignoring_case(parts.front(), "bearer") ? parts.back() : "";
}

}  // namespace

Guard::Guard(const api::Dashboard& dashboard, const std::string& host_name)
    : token_(dashboard.token), hosts_{"localhost", "127.0.0.1", "[::1]", lower(host_name), lower(dashboard.host)} {}

bool Guard::serves_host_of(const Request& request) const {
  const auto host = host_of(request);
  return host && (request.is_encrypted || host->host == request.local.host || hosts_.contains(host->host));
}

std::string Guard::cookie_for(const Request& request) const {
  constexpr std::chrono::seconds kept_for = std::chrono::days{90};
  return fmt::format("{}={}; Max-Age={}; HttpOnly; SameSite=Lax", cookie_name(request), token_, kept_for.count());
}

bool Guard::has_shared_token(const Request& request) const {
  std::vector<std::string> offered{request.query["token"], bearer_token_in(request)};
  const std::string lead = cookie_name(request) + "=";
  for (const std::string& cookie : cookies_in(request)) {
    if (cookie.starts_with(lead)) {
      offered.push_back(cookie.substr(lead.size()));
    }
  }
  return std::ranges::any_of(offered, [&](const std::string& token) { return is_same_secret(token, token_); });
}

std::string users_token_in(const Request& request) {
  const std::string token = bearer_token_in(request);
  return token.starts_with(api::token_prefix) ? token : "";
}

bool is_same_secret(std::string_view offered, std::string_view secret) {
  return !offered.empty() && offered.size() == secret.size() &&
         ::sodium_memcmp(offered.data(), secret.data(), secret.size()) == 0;
}

std::vector<std::string> cookies_in(const Request& request) { return words(request.headers["cookie"], ";, "); }

}  // namespace allot::gateway
