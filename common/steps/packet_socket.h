#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "common/local/frame_socket.h"
#include "common/system/event_loop.h"

namespace allot::steps {

// A step's packets on a stream, which takes them past the master while there are many. A ReliableStream makes up for
// what a change of path loses. So either end just closes this when it fails, or when a probe shows that it is quiet.
class PacketSocket {
 public:
  // `on_packet` must not drop this.
  PacketSocket(EventLoop& loop, Fd socket, std::function<void(std::string)> on_packet);
  PacketSocket(const PacketSocket&) = delete;
  PacketSocket& operator=(const PacketSocket&) = delete;

  void send(std::string_view packet);
  [[nodiscard]] bool has_failed() const { return has_failed_; }

 private:
  void flush();
  void receive();

  FrameSocket socket_;
  std::function<void(std::string)> on_packet_;
  bool has_failed_ = false;
  EventLoop::Watch watch_;
};

}  // namespace allot::steps
