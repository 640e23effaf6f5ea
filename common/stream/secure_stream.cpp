#include "common/stream/secure_stream.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <thread>
#include <vector>

#include "common/local/frame_socket.h"
#include "common/model/try.h"
#include "common/system/process.h"
#include "common/system/stopwatch.h"
#include "common/system/tcp.h"

namespace allot {
namespace {

constexpr std::chrono::seconds connect_timeout{10};
constexpr std::chrono::seconds longest_linger{2};

std::unexpected<Error> broken() { return fail({.cause = "the stream has broken", .fault = Fault::unavailable}); }

bool send_all(int socket, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR) {
      return false;
    }
    bytes.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  }
  return true;
}

// 0 at the end, and on any failure.
std::size_t receive_some(int socket, std::span<char> room) {
  return static_cast<std::size_t>(
      std::max<ssize_t>(TEMP_FAILURE_RETRY(::recv(socket, room.data(), room.size(), 0)), 0));
}

Result<> copy_to_stream(int socket, SecureStream& stream) {
  std::vector<char> buffer(256U << 10U);
  while (const std::size_t count = receive_some(socket, buffer)) {
    TRY(stream.send({buffer.data(), count}));
  }
  return stream.finish();
}

Result<> copy_from_stream(SecureStream& stream, int socket) {
  while (const auto message = TRY(stream.receive())) {
    if (!send_all(socket, *message)) {
      return broken();
    }
  }
  ::shutdown(socket, SHUT_WR);
  return {};
}

Result<Fd> connect_to_relay(const std::string& address) {
  if (address.starts_with('/')) {
    return connect_unix(address);
  }
  auto socket = connect_tcp(split_address(address), connect_timeout);
  if (!socket) {
    socket.error().remedy = "a firewall on the master's host must let the nodes reach that port";
  }
  return socket;
}

}  // namespace

Result<SecureStream> SecureStream::greet(Fd relay, const api::StreamPass& pass, StreamEnd end, TakeoverWatch watch) {
  StreamCipher cipher = TRY(StreamCipher::of(pass, end));
  SecureStream stream{std::move(relay), std::move(cipher), std::move(watch)};
  TRY(stream.write(stream.cipher_.greeting()));
  return stream;
}

Result<SecureStream> SecureStream::open(const api::StreamPass& pass, const ClusterDirectory& cluster) {
  Fd relay = TRY(connect_to_relay(pass.address));
  TakeoverWatch watch{cluster, relay.get()};
  return open(std::move(relay), pass, std::move(watch));
}

Result<SecureStream> SecureStream::open(Fd relay, const api::StreamPass& pass, TakeoverWatch watch) {
  SecureStream stream = TRY(greet(std::move(relay), pass, StreamEnd::caller, std::move(watch)));
  const auto opened = stream.receive_message<api::StreamOpened>();
  if (!opened) {
    return fail({.cause = "the other host did not take up the stream",
                 .remedy = "its worker's log, or the master's, says why",
                 .fault = Fault::unavailable});
  }
  if (opened->error) {
    return fail(*opened->error);
  }
  stream.offset_ = opened->offset;
  return stream;
}

Result<SecureStream> SecureStream::serve(const api::StreamPass& pass, const ClusterDirectory& cluster) {
  Fd relay = TRY(connect_to_relay(pass.address));
  TakeoverWatch watch{cluster, relay.get()};
  return greet(std::move(relay), pass, StreamEnd::server, std::move(watch));
}

SecureStream::~SecureStream() {
  if (!socket_ || ::shutdown(fd(), SHUT_WR) != 0) {
    return;
  }
  std::array<char, 64U << 10U> ignored{};
  const Stopwatch waiting;
  while (waiting.elapsed() < longest_linger && wait_readable(fd(), longest_linger) && receive_some(fd(), ignored) > 0) {
  }
}

Result<> SecureStream::write(std::string_view record) const { return send_all(fd(), record) ? Result<>{} : broken(); }

Result<> SecureStream::send(std::string_view bytes) {
  for (std::size_t at = 0; at < bytes.size(); at += StreamCipher::most_bytes) {
    TRY(write(cipher_.seal(bytes.substr(at, StreamCipher::most_bytes))));
  }
  return {};
}

Result<> SecureStream::finish() { return write(cipher_.seal({})); }

Result<std::optional<std::string_view>> SecureStream::receive() {
  while (const std::size_t count = receive_some(fd(), cipher_.room())) {
    if (const auto message = TRY(cipher_.take(count))) {
      return message->empty() ? std::nullopt : message;
    }
  }
  return broken();
}

Result<> pump(SecureStream& stream, int socket) {
  Pipe sending = TRY(make_pipe());
  const auto interrupt = [&] {
    ::shutdown(socket, SHUT_RDWR);
    ::shutdown(stream.fd(), SHUT_RDWR);
  };
  Result<> sent;
  std::thread sender{[&] {
    sent = copy_to_stream(socket, stream);
    sending.write.reset();
  }};
  const Result<> received = copy_from_stream(stream, socket);
  if (received) {
    // The other end has finished, so it has nothing more to say but that it has gone.
    std::array ends{pollfd{.fd = sending.read.get(), .events = POLLIN}, pollfd{.fd = stream.fd(), .events = POLLIN}};
    TEMP_FAILURE_RETRY(::poll(ends.data(), ends.size(), -1));
    ::shutdown(socket, SHUT_RD);
  } else {
    interrupt();
  }
  sender.join();
  return received ? sent : received;
}

}  // namespace allot
