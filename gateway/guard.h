#pragma once

#include <optional>
#include <set>
#include <string>

#include "common/protocol/overview.h"
#include "gateway/http/message.h"

namespace allot::gateway {

// Says who gets an answer. The Host is checked so that a web site cannot point a name of its own at our address.
class Guard {
 public:
  Guard(const api::Dashboard& dashboard, const std::string& host_name);

  // None if it may pass.
  [[nodiscard]] std::optional<Reply> refusal_of(const Request& request) const;
  // For Set-Cookie, so that a browser need show the token in its address only once.
  [[nodiscard]] std::string cookie_for(const Request& request) const;

 private:
  [[nodiscard]] bool has_token(const Request& request) const;

  std::string token_;
  std::set<std::string> hosts_;
};

}  // namespace allot::gateway
