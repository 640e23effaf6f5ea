#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "master/core/clients/clients.h"

namespace allot {

// Reads that no page could bound, such as a forecast under any site file that a user cares to write. Each is answered
// by a copy of the master's process, which costs the master a fork and leaves nothing in its memory. A user has one
// under way at a time, and the rest wait here in order.
class LongReads {
 public:
  using Work = std::function<api::Response(Time now)>;

  LongReads(Clients& clients, Outbox& outbox) : clients_(clients), outbox_(outbox) {}

  // `work` holds about `bytes`. Refuses a user who has too much waiting already.
  Result<> add(const Caller& caller, std::size_t bytes, Work work);
  void start_due(Time now);
  void on_done(std::uint64_t id, Result<std::string> frame);

 private:
  struct Read {
    ClientId client;
    Uid user{};
    std::size_t bytes = 0;
    Work work;
    bool abandoned = false;
    Clients::Watch watch;
  };

  void drop(std::uint64_t id);

  Clients& clients_;
  Outbox& outbox_;
  std::uint64_t last_id_ = 0;
  std::map<std::uint64_t, Read> waiting_;
  std::map<std::uint64_t, Read> under_way_;
};

}  // namespace allot
