#pragma once

#include <deque>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "gateway/cluster_access.h"

namespace allot::gateway {

struct FedEvent {
  std::uint64_t position = 0;
  std::optional<JobId> job;
  std::string user;
  std::string json;

  static std::shared_ptr<const FedEvent> of(const api::EventView& event);
};

struct FedEvents {
  std::vector<std::shared_ptr<const FedEvent>> events;
  std::uint64_t position = 0;  // read on after this
};

// The latest events, read from the master once however many follow them, and not at all while none does.
class EventFeed {
 public:
  explicit EventFeed(ClusterAccess& cluster) : cluster_(cluster) {}

  // A descriptor that becomes readable when there is news, for as long as it is held.
  Result<std::shared_ptr<const Fd>> subscribe();

  // None: it does not reach back so far, or has lost the master.
  std::optional<FedEvents> after(std::uint64_t position, const Fd& subscription);

 private:
  using Subscribers = std::list<std::weak_ptr<const Fd>>;

  void run();
  Subscribers take(const Result<api::EventPage>& page);
  static void wake(const Subscribers& subscribers);

  ClusterAccess& cluster_;
  std::mutex mutex_;
  Subscribers subscribers_;
  bool is_running_ = false;
  std::optional<std::uint64_t> begins_after_;
  std::uint64_t position_ = 0;
  std::deque<std::shared_ptr<const FedEvent>> events_;
  std::size_t bytes_ = 0;
};

}  // namespace allot::gateway
