#include "master/core/effects/alerts.h"

#include <algorithm>
#include <map>
#include <utility>

#include "master/core/effects/posts.h"

namespace allot {

void Alerts::advance(const Site& site, Time now) {
  if (std::ranges::none_of(site.notify, &SiteNotify::alerts)) {
    outbox_.alerts.clear();
    return;
  }
  check_disk(now);
  std::vector<const Alert*> distinct;
  std::map<std::string_view, std::vector<std::string>> nodes_by_text;
  for (const Alert& alert : outbox_.alerts) {
    const auto [nodes, is_new] = nodes_by_text.try_emplace(alert.text);
    if (is_new) {
      distinct.push_back(&alert);
    }
    if (!alert.node.empty()) {
      nodes->second.push_back(alert.node);
    }
  }
  for (const Alert* alert : distinct) {
    outbox_.posts.push_back(post_of_alert(site, *alert, nodes_by_text.at(alert->text), now));
  }
  outbox_.alerts.clear();
}

// Well before it is full, while the post can still be stored.
void Alerts::check_disk(Time now) {
  constexpr std::uint64_t little_bytes = 256U << 20U;
  if (std::chrono::abs(now - disk_checked_) < std::chrono::minutes{1} ||
      std::chrono::abs(now - disk_reported_) < std::chrono::days{1}) {
    return;
  }
  disk_checked_ = now;
  if (!host_.has_disk_space_for(little_bytes)) {
    disk_reported_ = now;
    outbox_.alerts.push_back(
        {.event = "disk_low",
         .text = fmt::format("The master's disk on {} is nearly full; free some space, or new jobs will be refused",
                             host_.facts().name)});
  }
}

}  // namespace allot
