#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "client/commands/reach/tunnel_frame.h"
#include "common/model/error.h"
#include "common/system/event_loop.h"
#include "common/system/fd.h"

namespace allot {

// One end of many connections that share one stream: the input and output of a step. Each has a window of its own, so
// one that is not read holds up no other, and memory is bounded. Ignore SIGPIPE first.
class Tunnel {
 public:
  static constexpr std::size_t most_connections = 500;  // well within the usual limit on descriptors
  static constexpr std::size_t window = 512U << 10U;

  struct Handlers {
    // In the job: a non-blocking socket that is connected, or will be, to the destination of that number. None if
    // there is no such destination. They are tried in turn. A socket that is empty has failed, and set errno.
    std::function<std::optional<Fd>(std::size_t destination)> connect;
    // At the user's end.
    std::function<void()> on_ready;
    std::function<void(int code)> on_unreachable;  // no destination took a connection, for this errno
  };

  Tunnel(EventLoop& loop, Fd input, Fd output, Handlers handlers);
  Tunnel(const Tunnel&) = delete;
  Tunnel& operator=(const Tunnel&) = delete;

  void say_ready();
  // Carries a non-blocking socket's bytes to a new connection at the other end.
  void carry(Fd socket);
  [[nodiscard]] bool is_full() const { return connections_.size() >= most_connections; }

  // Set once the stream has ended, or broken.
  [[nodiscard]] const std::optional<Result<>>& end() const { return end_; }

 private:
  using Kind = TunnelFrame::Kind;

  struct Connection {
    Fd socket;
    EventLoop::Watch watch;
    std::optional<std::size_t> trying;  // the destination, until it has answered
    std::size_t credit = window;
    std::string unwritten;
    bool read_all = false;
    bool received_all = false;
    bool wrote_all = false;
  };

  void send(const TunnelFrame& frame);
  void write_stream();
  void read_stream();
  Result<> handle(const TunnelFrame& frame);

  void adopt(std::uint32_t number, Fd socket);
  void connect(std::uint32_t number, std::size_t destination);
  void serve(std::uint32_t number);
  // These two give an errno, or 0.
  int write_socket(std::uint32_t number, Connection& connection);
  int read_socket(std::uint32_t number, Connection& connection);
  void settle(std::uint32_t number, int failure);

  EventLoop& loop_;
  Handlers handlers_;
  Fd input_;
  Fd output_;
  EventLoop::Watch input_watch_;
  EventLoop::Watch output_watch_;
  std::string received_;
  std::string unsent_;
  std::size_t sent_ = 0;  // of unsent_
  std::map<std::uint32_t, Connection> connections_;
  std::uint32_t last_number_ = 0;
  std::optional<Result<>> end_;
};

}  // namespace allot
