#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "common/link/keys.h"
#include "common/system/event_loop.h"

namespace allot {

// The master's end of the link: one ZeroMQ ROUTER with CURVE, which admits known keys only.
class Hub {
 public:
  struct Handlers {
    // Asked once a connection, so check each frame's key again: it may have been revoked since.
    std::function<bool(const std::string& key)> admits;
    // The sender chose its address, which is good for replies and proves nothing. CURVE has proved its key.
    std::function<void(const std::string& address, const std::string& key, std::string_view frame)> on_frame;
    std::function<void(const std::string& address)> on_gone;
  };

  // The handlers are called from pump() only.
  Hub(EventLoop& loop, const KeyPair& own_keys, Handlers handlers);
  Hub(const Hub&) = delete;
  Hub& operator=(const Hub&) = delete;
  ~Hub();

  // Returns the endpoint as bound, with the port that was picked for port 0.
  Result<std::string> bind(const std::string& endpoint);
  void unbind(const std::string& bound);

  // Never blocks. False if the peer has gone or is too far behind.
  [[nodiscard]] bool send(const std::string& address, std::string_view frame);
  // Whether that peer has come through an ipc endpoint.
  [[nodiscard]] bool is_local(const std::string& address) const;
  // Delivers a turn's worth of what has come.
  void pump();
  // ZeroMQ's wake-ups are edge-triggered and a send can swallow one: ask this last, and don't wait if it is true.
  [[nodiscard]] bool has_input();

 private:
  struct Sockets;
  std::unique_ptr<Sockets> sockets_;
};

}  // namespace allot
