#pragma once

#include <functional>
#include <list>
#include <optional>
#include <string>

#include "common/system/event_loop.h"
#include "common/text/address.h"
#include "gateway/http.h"

namespace allot::web {

// Takes one request from each connection to a port, and never waits for any of them. When there are too many, the one
// that has dawdled longest makes room.
class Connections {
 public:
  // `local` is the address that the request was sent to.
  using Handler = std::function<Reply(const Request& request, const Address& local)>;

  Connections(EventLoop& loop, Fd port, Handler handler);
  Connections(const Connections&) = delete;
  Connections& operator=(const Connections&) = delete;

  void drop_overdue(Time now);
  [[nodiscard]] std::optional<Time> wake_at() const;

 private:
  struct Connection {
    Fd socket;
    Time deadline;
    std::string received;
    std::string unsent;
    bool answered = false;
    EventLoop::Watch watch;
  };
  using Place = std::list<Connection>::iterator;

  void accept_one();
  void serve(Place connection);
  // Both are false once the connection is of no more use.
  bool receive(Connection& connection);
  static bool send(Connection& connection);
  void limit_unsent_bytes();

  EventLoop& loop_;
  Fd port_;
  Handler handler_;
  std::list<Connection> open_;  // oldest first
  EventLoop::Watch watch_;
};

}  // namespace allot::web
