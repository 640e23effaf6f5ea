#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "common/link/keys.h"
#include "common/system/event_loop.h"

namespace allot {

// A worker's end of the link: ZeroMQ with CURVE. It keeps trying to connect, and each connection starts with empty
// queues, so nothing stale is ever sent.
class Uplink {
 public:
  struct Handlers {
    std::function<void()> on_connected;     // say Join or Hello
    std::function<void()> on_disconnected;  // the session is over
    std::function<void()> on_rejected;      // the master does not know our key
    std::function<void(std::string_view frame)> on_frame;
  };

  // The handlers are called from pump() only, and must not destroy the link.
  static Result<std::unique_ptr<Uplink>> open(EventLoop& loop, const std::string& endpoint, std::string master_key,
                                              KeyPair own_keys, Handlers handlers);
  Uplink(const Uplink&) = delete;
  Uplink& operator=(const Uplink&) = delete;
  ~Uplink();

  // Never blocks. A frame that cannot go is dropped, and the gap ends the session.
  void send(std::string_view frame);
  // Gives up the connection for a new one. The handlers are not told.
  void reconnect();
  // When it is dropped, it waits this long at most for what it has sent to leave.
  void linger(Duration most);

  // Delivers what has come. ZeroMQ's wake-ups are edge-triggered and a send can swallow one, so this must be the
  // last use of the link before each wait of the loop.
  void pump();

 private:
  struct Sockets;
  explicit Uplink(std::unique_ptr<Sockets> sockets);
  std::unique_ptr<Sockets> sockets_;
};

}  // namespace allot
