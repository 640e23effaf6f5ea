#include "master/core/followers.h"

namespace allot {
namespace {

// On a busy cluster a follower gets its events in batches, and not a request's worth of our time for each.
constexpr Duration shortest_follow = std::chrono::milliseconds{25};

}  // namespace

void Followers::add(const ClientId& client, Duration patience, Time now) {
  waiting_[client] = {.position = records_.last_event(), .since = now, .patience = patience};
}

Time Followers::due(const Follower& follower) const {
  return follower.since + (follower.position < records_.last_event() ? shortest_follow : follower.patience);
}

void Followers::advance(Time now) {
  std::erase_if(waiting_, [&](const auto& entry) {
    const auto& [client, follower] = entry;
    const bool over = now >= due(follower) || now < follower.since;
    if (over) {
      replies_.send(client,
                    {api::EventPage{.position = follower.position, .more = follower.position < records_.last_event()}});
    }
    return over;
  });
}

std::optional<Time> Followers::wake_at() const {
  std::optional<Time> first;
  for (const auto& [client, follower] : waiting_) {
    first = sooner(first, due(follower));
  }
  return first;
}

void Followers::drop_relayed_by(const std::string& node) {
  for (const ClientId& client : clients_via(waiting_, node)) {
    drop(client);
  }
}

}  // namespace allot
