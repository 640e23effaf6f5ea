#include "gateway/guard.h"

#include <algorithm>

#include <sodium/utils.h>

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

}  // namespace

Guard::Guard(const api::Dashboard& dashboard, const std::string& host_name)
    : token_(dashboard.token), hosts_{"localhost", "127.0.0.1", "[::1]", lower(host_name), lower(dashboard.host)} {}

std::optional<Reply> Guard::refusal_of(const Request& request) const {
  if (const auto host = host_of(request); !host || (host->host != request.local.host && !hosts_.contains(host->host))) {
    return Reply{.status = 403, .body = "Not served under this name. See `allot dashboard --help`.\n"};
  }
  if (!has_token(request)) {
    return Reply{.status = 401,
                 .body = "The token is missing or out of date. `allot dashboard` prints the address to open.\n",
                 .headers = {{"WWW-Authenticate", "Bearer"}}};
  }
  if (request.method != "GET" && request.method != "HEAD") {
    return Reply{.status = 405, .body = "The dashboard is read-only.\n", .headers = {{"Allow", "GET, HEAD"}}};
  }
  return std::nullopt;
}

std::string Guard::cookie_for(const Request& request) const {
  constexpr std::chrono::seconds kept_for = std::chrono::days{90};
  return fmt::format("{}={}; Max-Age={}; HttpOnly; SameSite=Lax", cookie_name(request), token_, kept_for.count());
}

bool Guard::has_token(const Request& request) const {
  std::vector<std::string> offered{request.query["token"]};
  if (const auto parts = words(request.headers["authorization"]);
      parts.size() == 2 && equal_ignoring_case(parts.front(), "bearer")) {
    offered.push_back(parts.back());
  }
  const std::string lead = cookie_name(request) + "=";
  for (const std::string& cookie : words(request.headers["cookie"], ";, ")) {
    if (cookie.starts_with(lead)) {
      offered.push_back(cookie.substr(lead.size()));
    }
  }
  return std::ranges::any_of(offered, [&](const std::string& token) {
    return !token.empty() && token.size() == token_.size() &&
           ::sodium_memcmp(token.data(), token_.data(), token.size()) == 0;
  });
}

}  // namespace allot::gateway
