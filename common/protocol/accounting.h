#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/model/array.h"
#include "common/model/usage.h"

// The requests about the past: usage and the event log. client/library/accounting.h goes through their pages.
namespace allot::api {

enum class UsageBy { user, account, queue, node };

struct UsageRow {
  UsageKey key;
  UsageSum usage;
};

// All the usage of one stretch of the period, so pages add up even while runs end between them.
struct UsagePage {
  std::vector<UsageRow> rows;
  Time since;  // the stretch; it reaches past the period where retention has left only totals
  Time until;
  bool more = false;
};

struct ReadUsage {
  using Reply = UsagePage;
  Time since;
  Time until;
  bool continues = false;  // `since` is where the last page ended, so the runs under way then are counted already
  std::vector<UsageBy> by;
  std::vector<std::string> users;  // an empty filter passes all
  std::vector<std::string> accounts;
  std::vector<std::string> queues;
  std::vector<std::string> nodes;
};

struct EventView {
  std::uint64_t position = 0;
  Time time;
  std::string kind;           // as text, so that a reader need not know every one
  std::optional<JobRef> job;  // with the indices concerned, in an array
  std::string name;
  std::string user;
  std::string state;  // of those tasks afterwards; empty if it did not change
  std::optional<Attempt> attempt;
  std::optional<std::int32_t> exit_code;
  std::vector<std::string> nodes;
  std::string detail;
};

struct EventPage {
  std::vector<EventView> events;
  std::uint64_t position = 0;  // read on after this; it moves past what the filters left out
  bool more = false;
};

struct ReadEvents {
  using Reply = EventPage;
  std::optional<std::uint64_t> after;  // none: from `since`, or else from the oldest that is kept
  std::optional<Time> since;
  std::vector<JobRef> jobs;
  std::vector<std::string> users;
  // At the end of the log, the reply is held back this long or until the log grows. It then only says which.
  Duration wait{};
};

}  // namespace allot::api
