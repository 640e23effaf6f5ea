#include "client/commands/reach/tunnel.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

#include "common/model/try.h"

namespace allot {
namespace {

bool is_transient(int code) { return code == EAGAIN || code == EINTR; }

// So that the peer of a connection that is cut off does not take what it has for the whole.
void reset_on_close(const Fd& socket, bool resets) {
  const linger choice{.l_onoff = resets ? 1 : 0, .l_linger = 0};
  ::setsockopt(socket.get(), SOL_SOCKET, SO_LINGER, &choice, sizeof choice);
}

int pending_error(const Fd& socket) {
  int code = 0;
  socklen_t size = sizeof code;
  ::getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &code, &size);
  return code;
}

}  // namespace

Tunnel::Tunnel(EventLoop& loop, Fd input, Fd output, Handlers handlers)
    : loop_(loop),
      handlers_(std::move(handlers)),
      input_(std::move(input)),
      output_(std::move(output)),
      input_watch_(loop.watch(input_.get(), [this] { read_stream(); })),
      output_watch_(loop.watch(output_.get(), [this] { write_stream(); }, {.read = false})) {
  set_nonblocking(input_.get());
  set_nonblocking(output_.get());
}

void Tunnel::say_ready() { send({.kind = Kind::ready}); }

void Tunnel::carry(Fd socket) {
  while (connections_.contains(++last_number_)) {
  }
  send({.kind = Kind::open, .connection = last_number_});
  adopt(last_number_, std::move(socket));
  settle(last_number_, 0);
}

void Tunnel::send(const TunnelFrame& frame) {
  frame.append_to(unsent_);
  output_watch_.want({.read = false, .write = true});
}

void Tunnel::write_stream() {
  const ssize_t written = ::write(output_.get(), unsent_.data() + sent_, unsent_.size() - sent_);
  if (written < 0 && !is_transient(errno)) {
    end_ = errno == EPIPE ? Result<>{} : fail_errno("write to", "the tunnel");
  }
  sent_ += static_cast<std::size_t>(std::max<ssize_t>(written, 0));
  if (sent_ * 2 >= unsent_.size()) {
    unsent_.erase(0, std::exchange(sent_, 0));
  }
  output_watch_.want({.read = false, .write = !unsent_.empty()});
}

void Tunnel::read_stream() {
  std::array<char, 2 * TunnelFrame::most_bytes> buffer;
  const ssize_t got = ::read(input_.get(), buffer.data(), buffer.size());
  if (got <= 0) {
    if (got == 0 || !is_transient(errno)) {
      end_ = got == 0 || errno == ECONNRESET ? Result<>{} : fail_errno("read from", "the tunnel");
    }
    return;
  }
  received_.append(buffer.data(), static_cast<std::size_t>(got));
  std::string_view rest = received_;
  const Result<> handled = [&]() -> Result<> {
    while (const std::optional<TunnelFrame> frame = TRY(TunnelFrame::take_from(rest))) {
      TRY(handle(*frame));
    }
    return {};
  }();
  received_.erase(0, received_.size() - rest.size());
  if (!handled) {
    end_ = handled;
  }
}

Result<> Tunnel::handle(const TunnelFrame& frame) {
  const auto found = connections_.find(frame.connection);
  if (frame.kind == Kind::ready && handlers_.on_ready) {
    handlers_.on_ready();
  } else if (frame.kind == Kind::open && handlers_.connect && found == connections_.end()) {
    connect(frame.connection, 0);
  }
  if (found == connections_.end()) {  // it may have been reset while this was on its way
    return {};
  }
  Connection& connection = found->second;
  if (frame.kind == Kind::reset) {
    if (frame.number != 0 && handlers_.on_unreachable) {
      handlers_.on_unreachable(static_cast<int>(frame.number));
    }
    connections_.erase(found);
    return {};
  }
  connection.unwritten += frame.bytes;
  connection.credit += frame.kind == Kind::written ? frame.number : 0;
  connection.received_all = connection.received_all || frame.kind == Kind::end;
  if (connection.unwritten.size() > window || connection.credit > window) {
    return fail("the other end of the tunnel has overrun its window");
  }
  settle(frame.connection, connection.trying ? 0 : write_socket(frame.connection, connection));
  return {};
}

void Tunnel::adopt(std::uint32_t number, Fd socket) {
  const int yes = 1;
  ::setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes);
  reset_on_close(socket, true);
  Connection& connection = connections_[number];
  connection.watch = loop_.watch(socket.get(), [this, number] { serve(number); });
  connection.socket = std::move(socket);
}

void Tunnel::connect(std::uint32_t number, std::size_t destination) {
  int failure = destination > 0 ? ECONNREFUSED : 0;
  for (; std::optional<Fd> socket = handlers_.connect(destination); ++destination) {
    if (*socket) {
      adopt(number, *std::move(socket));
      connections_.at(number).trying = destination;
      settle(number, 0);
      return;
    }
    failure = failure != 0 ? failure : errno;
  }
  send({.kind = Kind::reset, .connection = number, .number = static_cast<std::uint32_t>(failure)});
  connections_.erase(number);
}

void Tunnel::serve(std::uint32_t number) {
  Connection& connection = connections_.at(number);
  if (const auto tried = std::exchange(connection.trying, std::nullopt);
      tried && pending_error(connection.socket) != 0) {
    connect(number, *tried + 1);
    return;
  }
  const int failure = read_socket(number, connection);
  settle(number, failure != 0 ? failure : write_socket(number, connection));
}

int Tunnel::write_socket(std::uint32_t number, Connection& connection) {
  if (std::string& bytes = connection.unwritten; !bytes.empty()) {
    const ssize_t written = ::write(connection.socket.get(), bytes.data(), bytes.size());
    if (written < 0) {
      return is_transient(errno) ? 0 : errno;
    }
    bytes.erase(0, static_cast<std::size_t>(written));
    send({.kind = Kind::written, .connection = number, .number = static_cast<std::uint32_t>(written)});
  }
  if (connection.received_all && connection.unwritten.empty() && !std::exchange(connection.wrote_all, true)) {
    reset_on_close(connection.socket, false);
    ::shutdown(connection.socket.get(), SHUT_WR);
  }
  return 0;
}

int Tunnel::read_socket(std::uint32_t number, Connection& connection) {
  if (connection.read_all || connection.credit == 0) {
    return 0;
  }
  std::array<char, TunnelFrame::most_bytes> buffer;
  const ssize_t got = ::read(connection.socket.get(), buffer.data(), std::min(buffer.size(), connection.credit));
  if (got < 0) {
    return is_transient(errno) ? 0 : errno;
  }
  const auto size = static_cast<std::size_t>(got);
  connection.credit -= size;
  connection.read_all = size == 0;
  send({.kind = size == 0 ? Kind::end : Kind::data, .connection = number, .bytes = {buffer.data(), size}});
  return 0;
}

void Tunnel::settle(std::uint32_t number, int failure) {
  Connection& connection = connections_.at(number);
  if (failure != 0) {
    send({.kind = Kind::reset, .connection = number});
  }
  if (failure != 0 || (connection.read_all && connection.wrote_all)) {
    connections_.erase(number);
    return;
  }
  connection.watch.want({.read = !connection.trying && !connection.read_all && connection.credit > 0,
                         .write = connection.trying || !connection.unwritten.empty()});
}

}  // namespace allot
