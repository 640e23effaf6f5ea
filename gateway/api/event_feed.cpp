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
  constexpr Duration pause_for_a_follower = std::chrono::microseconds{500};
  const ClusterAccess::Borrowed client = cluster_.borrow("");
  for (api::ReadEvents query{.since = latest_time};;) {
    const Result<api::EventPage> page = client->call(query);
    const std::size_t followers = take(page);
    if (followers == 0) {
      return;
    }
    if (page) {
      // Each batch wakes them all, so many get larger ones, and leave time for other requests.
      std::this_thread::sleep_for(page->events.empty() || page->more
                                      ? Duration{}
                                      : pause_for_a_follower * static_cast<std::int64_t>(followers));
      query = {.after = page->position, .wait = std::chrono::seconds{30}};
    } else {
      query = {.since = latest_time};
      std::this_thread::sleep_for(std::chrono::seconds{1});
    }
  }
}

// Gives how many still follow.
std::size_t EventFeed::take(const Result<api::EventPage>& page) {
  constexpr std::size_t most_bytes = 2U << 20U;
  const auto fresh = page ? transformed(page->events, FedEvent::of) : FedEvents{}.events;
  const std::scoped_lock lock{mutex_};
  subscribers_.remove_if([](const auto& subscriber) { return subscriber.expired(); });
  is_running_ = !subscribers_.empty();
  const bool is_news = !page || !begins_after_ || page->position != position_;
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
  for (const auto& subscriber : subscribers_) {
    if (const auto news = subscriber.lock(); news && is_news) {
      ::eventfd_write(news->get(), 1);
    }
  }
  return subscribers_.size();
}

}  // namespace allot::gateway
