#pragma once

#include <cstdint>
#include <map>

#include "master/core/clients/clients.h"
#include "master/records/records.h"

namespace allot {

// The clients that have read the whole event log and wait for it to grow. They are only told that it has, and then
// ask for what they can take, so nothing is ever queued for a slow one.
class EventSubscribers {
 public:
  EventSubscribers(const Records& records, Clients& clients) : records_(records), clients_(clients) {}

  void add(const ClientId& client, Duration timeout, Time now);
  void check_for_events(Time now);

 private:
  struct Subscriber {
    std::uint64_t position = 0;
    Time since;
    bool has_events = false;
    Clients::Watch watch;
    Clients::Timer timer;
  };

  [[nodiscard]] Clients::Timer answer_after(const ClientId& client, Duration span, Time now);

  const Records& records_;
  Clients& clients_;
  std::map<ClientId, Subscriber> waiting_;
};

}  // namespace allot
