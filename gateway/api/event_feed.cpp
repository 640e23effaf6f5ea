#include "gateway/api/event_feed.h"

#include <sys/eventfd.h>

#include <algorithm>
#include <thread>

#include "client/library/objects.h"
#include "common/text/units.h"

namespace allot::gateway {

std::shared_ptr<const FedEvent> FedEvent::of(const api::EventView& event) {
  return std::make_shared<const FedEvent>(FedEvent{.position = event.position,
                                                   .job = event.job ? std::optional{event.job->id} : std::nullopt,
                                                   .user = event.user,
                                                   .json = event_shape()(event).text()});
}

Result<std::shared_ptr<const Fd>> EventFeed::subscribe() {
  auto news = std::make_shared<const Fd>(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  if (!*news) {
    return fail({.cause = "the gateway has too many open files", .fault = Fault::unavailable});
  }
  const std::scoped_lock lock{mutex_};
  subscribers_.emplace_back(news);
  if (!std::exchange(is_running_, true)) {
    std::thread{&EventFeed::run, this}.detach();
  }
  return news;
}

std::optional<FedEvents> EventFeed::after(std::uint64_t position, const Fd& subscription) {
  eventfd_t ignored = 0;
  ::eventfd_read(subscription.get(), &ignored);
  const std::scoped_lock lock{mutex_};
  if (!begins_after_ || position < *begins_after_) {
    return std::nullopt;
  }
  const auto first = std::ranges::upper_bound(events_, position, {}, &FedEvent::position);
  return FedEvents{.events = {first, events_.end()}, .position = std::max(position, position_)};
}

void EventFeed::run() {
  const ClusterAccess::Borrowed client = cluster_.borrow("");
  for (api::ReadEvents query{.since = latest_time};;) {
    const Result<api::EventPage> page = client->call(query);
    const Subscribers subscribers = take(page);
    if (subscribers.empty()) {
      return;
    }
    if (!page || page->position != query.after) {
      wake(subscribers);
    }
    if (page) {
      query = {.after = page->position, .wait = std::chrono::seconds{30}};
    } else {
      query = {.since = latest_time};
      std::this_thread::sleep_for(std::chrono::seconds{1});
    }
  }
}

// One by one, so that no request waits behind them all, and many followers get fewer and larger batches.
void EventFeed::wake(const Subscribers& subscribers) {
  for (const auto& subscriber : subscribers) {
    if (const auto news = subscriber.lock()) {
      ::eventfd_write(news->get(), 1);
      std::this_thread::sleep_for(std::chrono::milliseconds{1});
    }
  }
}

// Gives those who still follow.
EventFeed::Subscribers EventFeed::take(const Result<api::EventPage>& page) {
  constexpr std::size_t most_bytes = 2U << 20U;
  const auto fresh = page ? transformed(page->events, FedEvent::of) : FedEvents{}.events;
  const std::scoped_lock lock{mutex_};
  subscribers_.remove_if([](const auto& subscriber) { return subscriber.expired(); });
  is_running_ = !subscribers_.empty();
  if (page && is_running_) {
    begins_after_ = begins_after_.value_or(fresh.empty() ? page->position : fresh.front()->position - 1);
    position_ = page->position;
    for (const auto& event : fresh) {
      bytes_ += events_.emplace_back(event)->json.size();
    }
    for (; bytes_ > most_bytes; events_.pop_front()) {
      bytes_ -= events_.front()->json.size();
      begins_after_ = events_.front()->position;
    }
  } else {
    begins_after_.reset();
    events_.clear();
    bytes_ = 0;
  }
  return subscribers_;
}

}  // namespace allot::gateway
