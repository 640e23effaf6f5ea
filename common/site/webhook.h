#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/site/site.h"
#include "common/text/address.h"

// Whoever has a webhook's URL can post to it. So no error quotes any part of one, and only admins read it.
namespace allot {

struct WebhookUrl {
  bool is_secure = false;
  Address address;
  std::string authority;  // the host, and the port if it was given
  std::string target;     // "/path?query"
};

Result<WebhookUrl> parse_webhook_url(std::string_view text);

struct WebhookAnswer {
  std::int64_t status = 0;
  std::int64_t retry_after_seconds = 0;
};

// Of the status line and the headers of an HTTP response.
Result<WebhookAnswer> parse_webhook_answer(std::string_view head);

inline constexpr std::string_view hidden_webhook = "(hidden)";

// The text of `site` for those who are not admins. It still parses.
std::string without_webhooks(std::string_view text, const Site& site);

}  // namespace allot
