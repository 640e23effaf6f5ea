#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "master/core/clients.h"
#include "master/records/records.h"

namespace allot {

// The clients that have read the whole event log and wait for it to grow. They are only told that it has, and then
// ask for what they can take, so nothing is ever queued for a slow one.
class Followers {
 public:
  Followers(const Records& records, Replies& replies) : records_(records), replies_(replies) {}

  void add(const ClientId& client, Duration patience, Time now);
  void advance(Time now);
  [[nodiscard]] std::optional<Time> wake_at() const;

  void drop(const ClientId& client) { waiting_.erase(client); }
  void drop_relayed_by(const std::string& node);

 private:
  struct Follower {
    std::uint64_t position = 0;
    Time since;
    Duration patience;
  };

  [[nodiscard]] Time due(const Follower& follower) const;

  const Records& records_;
  Replies& replies_;
  std::map<ClientId, Follower> waiting_;
};

}  // namespace allot
