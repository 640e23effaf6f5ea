#pragma once

#include <optional>
#include <string>
#include <vector>

#include <zmq.hpp>

#include "common/system/event_loop.h"
#include "common/system/socket_path.h"

// What both ends of the link do alike.
namespace allot {

// An endpoint as ZeroMQ can take it, however long an ipc path is.
class Endpoint {
 public:
  static Result<Endpoint> from(const std::string& text);

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
  std::optional<SocketPath> path_;
};

// Nothing lingers, frames are bounded, and dead connections are cleared.
zmq::socket_t make_link_socket(zmq::context_t& context, zmq::socket_type type);

// Tells what becomes of a socket's connections. It must not outlive the socket.
class SocketMonitor {
 public:
  struct Notice {
    std::uint16_t event = 0;  // ZMQ_EVENT_*
    int descriptor = -1;
  };

  SocketMonitor(EventLoop& loop, zmq::context_t& context, zmq::socket_t& watched, int events);
  SocketMonitor(const SocketMonitor&) = delete;
  SocketMonitor& operator=(const SocketMonitor&) = delete;
  ~SocketMonitor();

  std::optional<Notice> next();

 private:
  zmq::socket_t& watched_;
  zmq::socket_t notices_;
  EventLoop::Watch watch_;
};

// The frames of the next message; none if there is none yet.
std::vector<zmq::message_t> receive_message(zmq::socket_t& socket);

}  // namespace allot
