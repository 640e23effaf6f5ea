#pragma once

#include <map>
#include <optional>
#include <set>
#include <tuple>
#include <utility>

#include "master/core/runs/run_table.h"

namespace allot {

// Turns notices into few mails and posts. A user gets a few of each kind at once, and then one in so many hours, which
// lists what has gathered. An array is mentioned once, and so is a job that keeps yielding.
class NoticeDigests {
 public:
  static constexpr int most_at_once = 4;
  static constexpr Duration interval = std::chrono::hours{4};
  static constexpr std::size_t most_listed = 20;

  NoticeDigests(Records& records, const Scheduler& scheduler, const RunTable& runs, Outbox& outbox);

  void mail(const Job& job, Notice notice);
  void post(const Job& job, Notice notice);
  // At the end of a turn, before the outbox's mail and posts are stored.
  void advance(Time now);
  [[nodiscard]] std::optional<Time> wake_at() const;

 private:
  using Key = std::tuple<Uid, NoticeKind, bool>;  // and whether they are posted

  void gather(const Job& job, Notice notice, const std::optional<User>& posted_for);
  [[nodiscard]] Time next_send_time(const StoredNotices& notices) const;
  [[nodiscard]] Duration interval_of(NoticeKind kind) const;
  void send(StoredNotices& notices, Time now);

  Records& records_;
  const Scheduler& scheduler_;
  const RunTable& runs_;
  Outbox& outbox_;
  std::map<Key, StoredNotices> all_;
  std::set<Key> gathering_;
  std::set<Key> unsaved_;
};

}  // namespace allot
