#include "common/site/webhook.h"

#include <algorithm>

#include "common/model/try.h"
#include "common/site/toml/document.h"
#include "common/text/scanner.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot {
namespace {

constexpr std::size_t longest_webhook_url = 4096;

bool is_url_host(std::string_view host) {
  const bool is_ipv6 = host.size() > 2 && host.starts_with('[') && host.ends_with(']');
  const std::string_view others = is_ipv6 ? ":." : "-._";
  return !host.empty() && std::ranges::all_of(is_ipv6 ? host.substr(1, host.size() - 2) : host, [&](char c) {
    return is_letter(c) || is_digit(c) || others.contains(c);
  });
}

bool has_webhook_of(const Site& site, std::string_view text) {
  return std::ranges::any_of(site.notify, [&](const SiteNotify& entry) { return text.contains(entry.webhook); });
}

bool string_has_webhook(const Site& site, std::string_view quoted) {
  if (!quoted.contains('\\')) {
    return has_webhook_of(site, quoted);
  }
  const Result<Setting> decoded = parse_toml(fmt::format("value = {}", quoted));
  return !decoded || has_webhook_of(site, decoded->children.front().text);
}

// One that was commented out may still work.
std::string comment_without_webhooks(const Site& site, std::string_view comment) {
  const std::size_t url = comment.find("://");
  if (url == std::string::npos || (!lower(comment).contains("hook") && !has_webhook_of(site, comment))) {
    return std::string{comment};
  }
  return fmt::format("{}://{}", comment.substr(0, url), hidden_webhook);
}

}  // namespace

Result<WebhookUrl> parse_webhook_url(std::string_view text) {
  if (text.size() > longest_webhook_url) {
    return fail("a URL has at most {} bytes", longest_webhook_url);
  }
  const std::size_t scheme_end = text.find("://");
  const std::string scheme = lower(text.substr(0, scheme_end));
  if (scheme_end == std::string::npos || (scheme != "https" && scheme != "http")) {
    return fail({.cause = "is not a URL", .remedy = "start it with https:// or http://"});
  }
  if (!std::ranges::all_of(text, [](char c) { return c > ' ' && c <= '~'; })) {
    return fail({.cause = "the URL has a space or a character that is not ASCII", .remedy = "write a space as %20"});
  }
  Scanner in{text.substr(scheme_end + 3)};
  WebhookUrl url{.is_secure = scheme == "https"};
  url.authority = in.take_while([](char c) { return c != '/' && c != '?' && c != '#'; });
  url.target = in.peek() == '/' ? "" : "/";
  url.target += in.take_while([](char c) { return c != '#'; });
  url.address = split_address(url.authority, url.is_secure ? "443" : "80");
  if (url.authority.contains('@')) {
    return fail({.cause = "the URL has a user or a password", .remedy = "put the secret in its path or query"});
  }
  if (url.authority.starts_with(':') || !is_url_host(url.address.host)) {
    return fail("the URL has no valid host");
  }
  if (!all_digits(url.address.port) || !parse_integer(url.address.port, 1, UINT16_MAX)) {
    return fail("the URL's port is not a number from 1 to {}", UINT16_MAX);
  }
  return url;
}

Result<WebhookAnswer> parse_webhook_answer(std::string_view head) {
  const std::vector<std::string_view> lines = lines_of(head);
  const std::vector<std::string> first = words(lines.empty() ? "" : lines.front());
  const bool is_http = first.size() >= 2 && first[0].starts_with("HTTP/");
  WebhookAnswer answer{.status = is_http ? parse_integer(first[1], 100, 599).value_or(0) : 0};
  if (answer.status == 0) {
    return fail("its answer is not HTTP");
  }
  constexpr std::string_view header = "retry-after:";
  for (const std::string_view line : lines) {
    if (equal_ignoring_case(line.substr(0, header.size()), header)) {
      answer.retry_after_seconds = parse_integer(line.substr(header.size()), 0, INT32_MAX).value_or(0);
    }
  }
  return answer;
}

std::string without_webhooks(std::string_view text, const Site& site) {
  std::string shown;
  for (Scanner in{text}; !in.done();) {
    shown += in.take_while([](char c) { return c != '"' && c != '\'' && c != '#'; });
    if (in.peek() == '#') {
      shown += comment_without_webhooks(site, in.take_while([](char c) { return c != '\n' && c != '\r'; }));
    } else if (const std::string_view rest = in.rest(); !rest.empty()) {
      skip_toml_string(in);
      const std::string_view quoted = rest.substr(0, rest.size() - in.rest().size());
      const bool is_secret = !site.notify.empty() && string_has_webhook(site, quoted);
      shown += is_secret ? fmt::format("\"{}\"", hidden_webhook) : std::string{quoted};
    }
  }
  return shown;
}

}  // namespace allot
