#pragma once

#include <map>
#include <vector>

#include "common/text/units.h"
#include "tests/master/core/rig.h"

// The master's books, read as a client reads them.
namespace allot {

inline void configure(Rig& rig, const std::string& site) {
  ASSERT_TRUE(rig.ask(root_uid, api::ApplySite{.text = site}));
}

struct AllUsage {
  std::map<UsageKey, UsageSum> sums;
  Time since;
  Time until;
  int pages = 0;
};

inline AllUsage usage_of(Rig& rig, api::ReadUsage query = {.until = latest_time}) {
  AllUsage all;
  for (bool more = true; more; query.continues = true) {
    const api::UsagePage page = rig.ask(bob, query).value();
    for (const auto& [key, usage] : page.rows) {
      all.sums[key] += usage;
    }
    all.since = all.pages++ == 0 ? page.since : all.since;
    all.until = query.since = page.until;
    more = page.more;
  }
  return all;
}

// Moves the query past them.
inline std::vector<api::EventView> events_of(Rig& rig, api::ReadEvents& query) {
  std::vector<api::EventView> events;
  for (bool more = true; more;) {
    const api::EventPage page = rig.ask(bob, query).value();
    events.insert(events.end(), page.events.begin(), page.events.end());
    query.after = page.position;
    more = page.more;
  }
  return events;
}

inline std::vector<std::string> kinds_of(Rig& rig, api::ReadEvents query) {
  std::vector<std::string> kinds;
  for (const api::EventView& event : events_of(rig, query)) {
    kinds.push_back(event.kind);
  }
  return kinds;
}

// Has the node end each run that it is given, with success, until it gets no more.
inline void run_all(Rig& rig, Rig::Worker& node) {
  for (auto starts = node.take<link::StartRun>(); !starts.empty(); starts = node.take<link::StartRun>()) {
    node.inbox.clear();
    rig.now += std::chrono::seconds{1};
    for (const link::StartRun& start : starts) {
      rig.send(node, rig.exit_of(start.run.id.task, 0, start.run.id.attempt));
    }
  }
}

}  // namespace allot
