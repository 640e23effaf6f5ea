#pragma once

#include <array>
#include <deque>
#include <list>
#include <map>
#include <string>
#include <vector>

#include "common/model/ids.h"
#include "common/system/event_loop.h"
#include "common/system/fd.h"
#include "gateway/relay/splice.h"

namespace allot::gateway {

// Joins the two ends of each stream that the master has announced, so that no other host needs an open port.
class Relay {
 public:
  static constexpr std::size_t most_streams_of_one_user = 1024;
  static constexpr std::size_t most_without_ticket = 512;

  Relay(Fd tickets, std::vector<Fd> listeners);

  // Until the master's pipe closes.
  void run();

 private:
  // A connection whose greeting is not whole yet.
  struct Arrival {
    Fd socket;
    std::string greeting;
    EventLoop::Watch watch;
  };
  struct Stream {
    Uid owner{};
    std::array<Fd, 2> ends;  // by StreamEnd, until both are there
    std::optional<Splice> splice;
  };

  void read_tickets();
  void accept_from(int listener);
  void read_greeting(std::list<Arrival>::iterator arrival);
  void join(const std::string& ticket, std::size_t end, Fd socket);
  void drop(const std::string& ticket);
  std::optional<Time> drop_expired(Time now);

  EventLoop loop_;
  Fd tickets_;
  std::vector<Fd> listeners_;
  std::list<Arrival> arrivals_;
  std::map<std::string, Stream> streams_;
  std::map<Uid, std::size_t> counts_;
  std::deque<std::pair<Time, std::string>> expiries_;
  std::vector<std::string> ended_;
  bool master_is_gone_ = false;
};

// On the descriptors that RelayProcess hands over.
Result<> serve_as_relay();

}  // namespace allot::gateway
