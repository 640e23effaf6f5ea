#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <list>
#include <string>

#include "common/system/event_loop.h"

namespace allot::pmi {

// Passes the connections of a listening socket on to another port of this host. The tasks were given their port
// before libpmix ran, and that insists on opening its own.
class Forwarder {
 public:
  Forwarder(EventLoop& loop, Fd listener, std::uint16_t port, std::size_t most_connections);
  Forwarder(const Forwarder&) = delete;
  Forwarder& operator=(const Forwarder&) = delete;

 private:
  struct Side {
    Fd socket;
    std::string unsent;
    EventLoop::Watch watch;
  };
  using Pair = std::array<Side, 2>;

  void accept();
  // False once the connection is over.
  static bool carry(Side& from, Side& to);

  EventLoop& loop_;
  Fd listener_;
  std::uint16_t port_;
  std::size_t most_connections_;
  EventLoop::Watch watch_;
  std::list<Pair> pairs_;
};

}  // namespace allot::pmi
