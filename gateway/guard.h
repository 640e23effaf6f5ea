#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/protocol/overview.h"
#include "gateway/http/message.h"

namespace allot::gateway {

// What can be told of a request without asking the master.
class Guard {
 public:
  Guard(const api::Dashboard& dashboard, const std::string& host_name);

  // So that a web site cannot point a name of its own at our address. With TLS, the certificate sees to that.
  [[nodiscard]] bool serves_host_of(const Request& request) const;

  [[nodiscard]] bool has_shared_token(const Request& request) const;

  // For Set-Cookie, so that a browser need show the shared token in its address only once.
  [[nodiscard]] std::string cookie_for(const Request& request) const;

 private:
  std::string token_;
  std::set<std::string> hosts_;
};

// Empty if it has none. It counts only as a bearer token, which no other site's page can make a browser send.
std::string users_token_in(const Request& request);

// In a time that does not tell where they differ.
bool is_same_secret(std::string_view offered, std::string_view secret);

// Each NAME=VALUE.
std::vector<std::string> cookies_in(const Request& request);

}  // namespace allot::gateway
