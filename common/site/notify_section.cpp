#include <algorithm>

#include "common/model/try.h"
#include "common/site/sections.h"
#include "common/site/settings.h"
#include "common/site/webhook.h"
#include "common/text/strings.h"

namespace allot::settings {
namespace {

Result<std::string> webhook(const Setting& setting) {
  std::string url{trim(TRY(text(setting)))};
  if (const auto parsed_url = parse_webhook_url(url); !parsed_url && url != hidden_webhook) {
    return refuse(setting, parsed_url.error());
  }
  return url;
}

Result<SiteNotify> notify_entry(const Setting& table) {
  SiteNotify read;
  TRY(read_table(table, {
                            {"webhook", read.webhook, webhook, Key::required},
                            {"jobs", read.jobs, boolean},
                            {"users", read.users, people},
                            {"alerts", read.alerts, boolean},
                        }));
  if (read.users && !read.jobs) {
    return refuse(table, "names users, but with jobs = false it hears of nobody's jobs");
  }
  return read;
}

}  // namespace

Result<std::vector<SiteNotify>> notify(const Setting& entries) {
  constexpr std::size_t most_webhooks = 32;
  std::vector<SiteNotify> all;
  for (const Setting& table : items_of(entries)) {
    if (all.size() == most_webhooks) {
      return refuse(table, "there may be {} entries", most_webhooks);
    }
    SiteNotify entry = TRY(notify_entry(table));
    if (entry.webhook != hidden_webhook && std::ranges::count(all, entry.webhook, &SiteNotify::webhook) > 0) {
      return refuse(table, {.cause = "an earlier entry has the same webhook", .remedy = "make one entry of the two"});
    }
    all.push_back(std::move(entry));
  }
  return all;
}

}  // namespace allot::settings
