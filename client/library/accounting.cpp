#include "client/library/accounting.h"

#include <map>
#include <utility>

#include "common/model/try.h"

namespace allot {

Result<api::UsagePage> read_usage(Client& client, api::ReadUsage query) {
  api::UsagePage all{.more = true};
  std::map<UsageKey, UsageSum> sums;
  for (; all.more; query.continues = true) {
    api::UsagePage page = TRY(client.call(query));
    for (api::UsageRow& row : page.rows) {
      sums[std::move(row.key)] += row.usage;
    }
    all = {.since = query.continues ? all.since : page.since, .until = page.until, .more = page.more};
    query.since = page.until;
  }
  for (const auto& [key, usage] : sums) {
    all.rows.push_back({key, usage});
  }
  return all;
}

Result<std::vector<api::EventView>> next_events(Client& client, api::ReadEvents& query) {
  while (true) {
    api::EventPage page = TRY(client.call(query));
    query.after = page.position;
    if (!page.events.empty() || !page.more) {
      return std::move(page.events);
    }
  }
}

}  // namespace allot
