#include "master/core/effects/deliveries.h"

#include <algorithm>

#include "common/site/webhook.h"
#include "common/text/strings.h"
#include "common/text/units.h"
#include "master/core/effects/mail.h"

namespace allot {
namespace {

constexpr std::size_t most_mails_under_way = 4;
constexpr std::size_t most_dropped_in_a_turn = 500;
constexpr std::uint32_t most_tries_of_a_refused_post = 3;
constexpr Duration longest_mail_pause = std::chrono::seconds{2048};
constexpr Duration longest_webhook_pause = std::chrono::minutes{5};
constexpr Duration longest_asked_pause = std::chrono::hours{1};

// From 2 seconds on.
Duration pause_after(std::uint32_t failures, Duration longest) {
  return std::min<Duration>(std::chrono::seconds{1U << std::min(failures, 20U)}, longest);
}

// Such a post would never be taken, and must not hold up those behind it.
bool refuses_this_post(std::int64_t status) { return status == 400 || status == 413 || status == 422; }

}  // namespace

Deliveries::Deliveries(Records& records, Outbox& outbox) : records_(records), outbox_(outbox) {
  for (const StoredDelivery& delivery : records.all<StoredDelivery>()) {
    Queue& queue = queue_of(delivery.webhook);
    queue.waiting[delivery.sender].insert(Try{.id = delivery.id});
    ++queue.stored;
    last_id_ = delivery.id;
    if (delivery.failures > 0 && !delivery.unasked) {
      queue.note_failure(delivery.failure, delivery.posted);
      queue.failures += delivery.failures - 1;
      queue.paused_until = std::max(queue.paused_until, delivery.due);
    }
  }
}

Deliveries::Queue& Deliveries::queue_of(const std::string& webhook) {
  return queues_.try_emplace(webhook, Queue{.most_under_way = webhook.empty() ? most_mails_under_way : 1})
      .first->second;
}

void Deliveries::advance(const Site& site, Time now) {
  store_new(site, now);
  for (auto entry = queues_.begin(); entry != queues_.end();) {
    auto& [webhook, queue] = *entry;
    const auto listed = std::ranges::find(site.notify, webhook, &SiteNotify::webhook);
    queue.webhook = listed == site.notify.end() ? 0 : static_cast<std::uint32_t>(listed - site.notify.begin()) + 1;
    const bool is_gone = !webhook.empty() && queue.webhook == 0;
    if (is_gone) {
      drop_some(queue);
    } else {
      send_due(queue, site, now);
    }
    entry = is_gone && queue.stored == 0 ? queues_.erase(entry) : std::next(entry);
  }
}

void Deliveries::store_new(const Site& site, Time now) {
  std::map<std::pair<Uid, std::string_view>, std::size_t> dropped;
  for (const Mail& mail : std::exchange(outbox_.mail, {})) {
    if (!store({.sender = mail.sender,
                .posted = now,
                .to = mail.to,
                .message = as_message(mail),
                .unasked = mail.unasked})) {
      ++dropped[{mail.sender, "mail"}];
    }
  }
  for (const Post& post : std::exchange(outbox_.posts, {})) {
    const Uid sender = post.owner ? post.owner->uid : root_uid;
    for (const SiteNotify& entry : site.notify) {
      const bool hears = post.owner ? entry.hears_jobs_of(*post.owner) : entry.alerts;
      if (hears && !store({.sender = sender, .posted = now, .message = post.json, .webhook = entry.webhook})) {
        ++dropped[{sender, "post"}];
      }
    }
  }
  for (const auto& [what, count] : dropped) {
    outbox_.warnings.push_back(fmt::format("dropped {} of uid {}, since too much is waiting already",
                                           counted(count, what.second), what.first));
  }
}

bool Deliveries::store(StoredDelivery delivery) {
  Queue& queue = queue_of(delivery.webhook);
  const auto theirs = queue.waiting.find(delivery.sender);
  if (queue.stored >= (delivery.webhook.empty() ? most_mails : most_for_a_webhook) ||
      (theirs != queue.waiting.end() && theirs->second.size() >= most_of_one_sender)) {
    return false;
  }
  delivery.id = ++last_id_;
  records_.save(delivery);
  queue.waiting[delivery.sender].insert(Try{.id = delivery.id});
  ++queue.stored;
  return true;
}

void Deliveries::send_due(Queue& queue, const Site& site, Time now) {
  queue.paused_until = std::min(queue.paused_until, now + longest_asked_pause);  // the clock may have been set
  std::size_t expired = 0;
  while (now >= queue.paused_until && queue.under_way < queue.most_under_way && expired < most_dropped_in_a_turn) {
    const std::optional<std::uint64_t> id = queue.take_due(now);
    if (!id) {
      break;
    }
    StoredDelivery delivery = records_.load(StoredDelivery{.id = *id});
    if (queue.webhook != 0 && queue.failures > 0 && now >= delivery.posted + longest_wait_of_a_post) {
      erase(queue, delivery);
      ++expired;
    } else {
      ++queue.under_way;
      outbox_.deliveries.push_back({*id, site.mail.sendmail, std::move(delivery.message), delivery.webhook});
    }
  }
  if (expired > 0) {
    outbox_.warnings.push_back(fmt::format("dropped {} for webhook {} after {}: {}", counted(expired, "post"),
                                           queue.webhook, format_duration(longest_wait_of_a_post), queue.failure));
  }
}

void Deliveries::drop_some(Queue& queue) {
  queue.paused_until = {};
  queue.failures = 0;
  std::size_t dropped = 0;
  while (const auto id = dropped < most_dropped_in_a_turn ? queue.take_due(Time::max()) : std::nullopt) {
    erase(queue, {.id = *id});
    ++dropped;
  }
  if (dropped > 0) {
    outbox_.warnings.push_back(
        fmt::format("dropped {} for a webhook that has left the site file", counted(dropped, "post")));
  }
}

std::optional<std::uint64_t> Deliveries::Queue::take_due(Time now) {
  auto sender = waiting.upper_bound(last_sender);
  for (std::size_t left = waiting.size(); left > 0; --left, ++sender) {
    if (sender == waiting.end()) {
      sender = waiting.begin();
    }
    std::set<Try>& tries = sender->second;
    if (const Try first = *tries.begin(); first.due <= now) {
      last_sender = sender->first;
      tries.erase(tries.begin());
      if (tries.empty()) {
        waiting.erase(sender);
      }
      return first.id;
    }
  }
  return std::nullopt;
}

void Deliveries::Queue::note_failure(const std::string& cause, Time now) {
  if (failures++ == 0) {
    failing_since = now;
  }
  failure = cause;
}

void Deliveries::on_delivered(std::uint64_t id, const Result<std::string>& outcome, Time now) {
  StoredDelivery delivery = records_.load(StoredDelivery{.id = id});
  Queue& queue = queue_of(delivery.webhook);
  invariant(queue.under_way-- > 0, "a delivery is answered once");
  if (delivery.webhook.empty()) {
    on_mailed(queue, std::move(delivery), outcome, now);
  } else {
    on_posted(queue, std::move(delivery), outcome, now);
  }
}

void Deliveries::on_mailed(Queue& queue, StoredDelivery delivery, const Result<std::string>& outcome, Time now) {
  if (outcome) {
    queue.failures = 0;
    unasked_mail_fails_ = false;
    erase(queue, delivery);
    return;
  }
  ++delivery.failures;
  delivery.failure = outcome.error().cause;
  if (!delivery.unasked) {
    if (queue.failures == 0 && delivery.failures == 1) {
      outbox_.alerts.push_back({.event = "mail_failing", .text = "Mail cannot be sent; `allot doctor` says why"});
    }
    queue.note_failure(delivery.failure, now);
  }
  if (now >= delivery.posted + (delivery.unasked ? longest_wait_if_unasked : longest_wait)) {
    warn_of_mail(delivery, true);
    erase(queue, delivery);
    return;
  }
  if (delivery.failures == 1) {
    warn_of_mail(delivery, false);
  }
  records_.save(delivery);
  queue.waiting[delivery.sender].insert(
      Try{.due = now + pause_after(delivery.failures, longest_mail_pause), .id = delivery.id});
}

void Deliveries::warn_of_mail(const StoredDelivery& delivery, bool is_dropped) {
  if (!delivery.unasked) {
    const std::string fate = is_dropped ? "was dropped after " + format_duration(longest_wait) : "will be tried again";
    outbox_.warnings.push_back(fmt::format("mail to {} {}: {}", delivery.to, fate, delivery.failure));
  } else if (!std::exchange(unasked_mail_fails_, true)) {
    outbox_.warnings.push_back(fmt::format(
        "notices cannot be mailed: {}; install a mail server, or set notices.mail = false", delivery.failure));
  }
}

void Deliveries::on_posted(Queue& queue, StoredDelivery delivery, const Result<std::string>& outcome, Time now) {
  const Result<WebhookAnswer> answer = outcome ? parse_webhook_answer(*outcome) : fail(outcome.error());
  const auto [status, retry_after_seconds] = answer.value_or(WebhookAnswer{});
  if (status / 100 == 2) {
    queue.failures = 0;
    erase(queue, delivery);
    return;
  }
  delivery.failure = answer ? fmt::format("it answers with HTTP status {}", status) : answer.error().cause;
  queue.note_failure(delivery.failure, now);
  if (++delivery.failures >= most_tries_of_a_refused_post && refuses_this_post(status)) {
    outbox_.warnings.push_back(fmt::format("dropped a post for webhook {}: {}", queue.webhook, delivery.failure));
    erase(queue, delivery);
    return;
  }
  if (queue.failures == 1) {
    outbox_.warnings.push_back(fmt::format("webhook {} will be tried again: {}", queue.webhook, delivery.failure));
  }
  const Duration asked = std::min<Duration>(std::chrono::seconds{retry_after_seconds}, longest_asked_pause);
  delivery.due = queue.paused_until = now + std::max(pause_after(queue.failures, longest_webhook_pause), asked);
  records_.save(delivery);
  queue.waiting[delivery.sender].insert(Try{.id = delivery.id});
}

void Deliveries::erase(Queue& queue, const StoredDelivery& delivery) {
  records_.erase(delivery);
  --queue.stored;
}

std::optional<Time> Deliveries::wake_at() const {
  std::optional<Time> first;
  for (const auto& [webhook, queue] : queues_) {
    if (queue.under_way < queue.most_under_way) {
      for (const auto& [sender, tries] : queue.waiting) {
        first = sooner(first, std::max(tries.begin()->due, queue.paused_until));
      }
    }
  }
  return first;
}

std::vector<diagnostics::FailingDeliveries> Deliveries::failing() const {
  std::vector<diagnostics::FailingDeliveries> all;
  for (const auto& [webhook, queue] : queues_) {
    if (queue.failures > 0 && (webhook.empty() || queue.webhook != 0)) {
      all.push_back(
          {.webhook = queue.webhook, .since = queue.failing_since, .waiting = queue.stored, .cause = queue.failure});
    }
  }
  std::ranges::sort(all, {}, &diagnostics::FailingDeliveries::webhook);
  return all;
}

}  // namespace allot
