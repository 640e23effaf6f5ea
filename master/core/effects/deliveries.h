#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/protocol/diagnostics.h"
#include "common/site/site.h"
#include "master/core/effects/outbox.h"
#include "master/records/records.h"

namespace allot {

// Keeps mail and posts in the store until they have been sent. Each is saved by the commit that saves what it tells of,
// so none is lost; one that was being sent when the master stopped is sent again. Mail has one queue and each webhook
// another, so none delays the rest. In each, senders take turns, and may have only so much waiting.
class Deliveries {
 public:
  static constexpr std::size_t most_of_one_sender = 10'000;
  static constexpr std::size_t most_mails = 100'000;
  static constexpr std::size_t most_for_a_webhook = 20'000;
  static constexpr Duration longest_wait = std::chrono::days{5};
  // A site may have no mail server, and nobody there waits for this mail.
  static constexpr Duration longest_wait_if_unasked = std::chrono::hours{1};
  static constexpr Duration longest_wait_of_a_post = std::chrono::days{1};

  Deliveries(Records& records, Outbox& outbox);

  // At the end of a turn: stores the outbox's mail and posts, and orders the deliveries that are due.
  void advance(const Site& site, Time now);
  // For a post, the outcome is what allot-post has printed.
  void on_delivered(std::uint64_t id, const Result<std::string>& outcome, Time now);
  [[nodiscard]] std::optional<Time> wake_at() const;
  [[nodiscard]] std::vector<diagnostics::FailingDeliveries> failing() const;

 private:
  struct Try {
    Time due;  // of a mail; not kept, so a restart tries all mail at once
    std::uint64_t id = 0;

    auto operator<=>(const Try&) const = default;
  };
  struct Queue {
    std::uint32_t webhook = 0;             // its place in the site file, from 1; 0: it is mail, or no longer there
    std::map<Uid, std::set<Try>> waiting;  // by sender; none is empty
    Uid last_sender{};
    std::size_t stored = 0;
    std::size_t under_way = 0;
    std::size_t most_under_way = 0;
    // A mail may fail for its address alone. A webhook fails as a whole, and so its posts keep their order.
    Time paused_until;
    std::uint32_t failures = 0;  // since the last success
    Time failing_since;
    std::string failure;

    std::optional<std::uint64_t> take_due(Time now);
    void note_failure(const std::string& cause, Time now);
  };

  Queue& queue_of(const std::string& webhook);
  void store_new(const Site& site, Time now);
  // False if too much is waiting already.
  bool store(StoredDelivery delivery);
  void send_due(Queue& queue, const Site& site, Time now);
  void drop_some(Queue& queue);
  void on_mailed(Queue& queue, StoredDelivery delivery, const Result<std::string>& outcome, Time now);
  void on_posted(Queue& queue, StoredDelivery delivery, const Result<std::string>& outcome, Time now);
  void warn_of_mail(const StoredDelivery& delivery, bool is_dropped);
  void erase(Queue& queue, const StoredDelivery& delivery);

  Records& records_;
  Outbox& outbox_;
  std::map<std::string, Queue> queues_;  // by webhook; mail's has none
  std::uint64_t last_id_ = 0;
  bool unasked_mail_fails_ = false;  // so that the log says it once
};

}  // namespace allot
