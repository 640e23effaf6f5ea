#include <algorithm>

#include "common/model/try.h"
#include "common/site/sections.h"
#include "common/site/settings.h"
#include "common/site/webhook.h"
#include "common/text/strings.h"

namespace allot::settings {
namespace {

// In one spelling, so that two lists of the same members are equal.
Result<std::string> etcd_member(const Setting& setting) {
  const std::string written{trim(TRY(text(setting)))};
  if (written.contains(',')) {
    return refuse(setting, {.cause = "has several URLs in one text", .remedy = R"(write ["URL", "URL", "URL"])"});
  }
  if (written.contains('@')) {
    return refuse(setting, {.cause = "the URL has a user or a password", .remedy = "use a certificate instead"});
  }
  const Result<WebhookUrl> url = parse_webhook_url(written);
  if (!url) {
    return refuse(setting, url.error());
  }
  const std::string_view scheme = url->is_secure ? "https" : "http";
  if (url->target != "/" || url->authority == url->address.host) {
    const std::string example = fmt::format("{}://{}:2379", scheme, url->address.host);
    return refuse(setting, {.cause = fmt::format("{} is not a host and a port alone", in_quotes(written)),
                            .remedy = "write it as etcd's --advertise-client-urls, such as " + example});
  }
  return fmt::format("{}://{}", scheme, lower(url->authority));
}

Result<std::vector<std::string>> etcd_members(const Setting& list) {
  constexpr std::size_t most_members = 9;
  std::vector<std::string> all;
  for (const Setting& item : items_of(list)) {
    std::string member = TRY(etcd_member(item));
    if (std::ranges::count(all, member) > 0) {
      return refuse(item, "{} is listed twice", member);
    }
    if (all.size() == most_members) {
      return refuse(item, "there may be {} members", most_members);
    }
    all.push_back(std::move(member));
  }
  return all;
}

}  // namespace

Result<SiteFailover> failover(const Setting& table) {
  SiteFailover read;
  TRY(read_table(table, {{"etcd", read.etcd, etcd_members}}));
  return read;
}

}  // namespace allot::settings
