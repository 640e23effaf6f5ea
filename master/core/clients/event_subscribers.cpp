#include "master/core/clients/event_subscribers.h"

#include <algorithm>

namespace allot {
namespace {

// On a busy cluster a subscriber gets its events in batches, so that each does not cost a request.
constexpr Duration batching_delay = std::chrono::milliseconds{25};

}  // namespace

void EventSubscribers::add(const ClientId& client, Duration timeout, Time now) {
  const auto drop = [this, client](Disconnect /*how*/, Time /*now*/) { waiting_.erase(client); };
  waiting_[client] = {.position = records_.last_event(),
                      .since = now,
                      .watch = clients_.on_disconnect(client, drop),
                      .timer = answer_after(client, timeout, now)};
}

void EventSubscribers::check_for_events(Time now) {
  for (auto& [client, subscriber] : waiting_) {
    if (subscriber.position < records_.last_event() && !std::exchange(subscriber.has_events, true)) {
      subscriber.timer = answer_after(client, std::min(subscriber.since + batching_delay - now, batching_delay), now);
    }
  }
}

Clients::Timer EventSubscribers::answer_after(const ClientId& client, Duration span, Time now) {
  return clients_.after(span, now, [this, client](Time /*now*/) {
    const std::uint64_t position = waiting_.extract(client).mapped().position;
    clients_.send(client, {api::EventPage{.position = position, .more = position < records_.last_event()}});
  });
}

}  // namespace allot
