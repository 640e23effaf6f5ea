#pragma once

#include <optional>
#include <string>
#include <vector>

#include <zmq.hpp>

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

// The frames of the next message; none if there is none yet.
std::vector<zmq::message_t> receive_message(zmq::socket_t& socket);

}  // namespace allot
