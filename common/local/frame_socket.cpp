#include "common/local/frame_socket.h"

#include <endian.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "common/model/limits.h"
#include "common/model/try.h"
#include "common/system/socket_path.h"

namespace allot {
namespace {

using FrameLength = std::uint32_t;

template <class Call>
int with_address(Call call, const Fd& socket, const SocketPath& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  path.text().copy(address.sun_path, sizeof address.sun_path - 1);
  return static_cast<int>(
      TEMP_FAILURE_RETRY(call(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address)));
}

std::unexpected<Error> connection_lost() {
  return fail(Error{.cause = "the connection was closed", .fault = Fault::unavailable});
}

// Drops what has been used. Moving the rest is put off until that is cheap beside the work already done.
void discard_front(std::string& buffer, std::size_t& used) {
  constexpr std::size_t worth_keeping = 256U << 10U;
  if (used >= buffer.size() - used) {
    buffer.erase(0, std::exchange(used, 0));
  }
  if (buffer.empty() && buffer.capacity() > worth_keeping) {
    buffer.shrink_to_fit();
  }
}

Result<Fd> try_connecting(const std::string& path, int flags) {
  const auto reachable = TRY(SocketPath::to(path));
  Fd socket{::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0)};
  if (!socket || with_address(::connect, socket, reachable) != 0) {
    return fail_errno("connect to", path);
  }
  return socket;
}

}  // namespace

Result<Fd> connect_unix(const std::string& path, int flags) {
  auto socket = try_connecting(path, flags);
  if (!socket && socket.error().fault != Fault::denied) {
    socket.error().fault = Fault::unavailable;
  }
  return socket;
}

Result<Fd> listen_unix(const std::string& path, mode_t mode) {
  const auto reachable = TRY(SocketPath::to(path));
  Fd socket{::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)};
  ::unlink(path.c_str());
  if (!socket || with_address(::bind, socket, reachable) != 0 || ::chmod(path.c_str(), mode) != 0 ||
      ::listen(socket.get(), SOMAXCONN) != 0) {
    return fail_errno("listen on", path);
  }
  return socket;
}

Result<Peer> peer_of(int socket) {
  ucred credentials{};
  socklen_t size = sizeof credentials;
  if (::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &credentials, &size) != 0) {
    return fail_errno("identify a peer");
  }
  return Peer{.uid = Uid{credentials.uid}, .gid = Gid{credentials.gid}, .pid = credentials.pid};
}

void FrameSocket::queue(std::string_view frame) {
  const FrameLength length = htole32(static_cast<FrameLength>(frame.size()));
  outgoing_.append(reinterpret_cast<const char*>(&length), sizeof length).append(frame);
}

Result<> FrameSocket::flush() {
  while (unsent_bytes() > 0) {
    const ssize_t written = TEMP_FAILURE_RETRY(::send(fd(), &outgoing_[sent_], unsent_bytes(), MSG_NOSIGNAL));
    if (written < 0 && errno == EAGAIN) {
      break;
    }
    if (written < 0) {
      return connection_lost();
    }
    sent_ += static_cast<std::size_t>(written);
  }
  discard_front(outgoing_, sent_);
  return {};
}

std::optional<std::size_t> FrameSocket::next_length() const {
  FrameLength length = 0;
  if (unread_bytes() < sizeof length) {
    return std::nullopt;
  }
  std::memcpy(&length, &incoming_[taken_], sizeof length);
  return le32toh(length);
}

bool FrameSocket::has_frame() const {
  const auto length = next_length();
  return length && unread_bytes() >= sizeof(FrameLength) + *length;
}

Result<std::optional<std::string>> FrameSocket::receive() {
  std::array<char, 64U << 10U> buffer;
  while (!has_frame()) {
    if (next_length() > limits::message_bytes) {
      return fail("a message of {} bytes is past the limit of {} MB", *next_length(), limits::message_bytes >> 20U);
    }
    const ssize_t got = TEMP_FAILURE_RETRY(::recv(fd(), buffer.data(), buffer.size(), 0));
    if (got < 0 && errno == EAGAIN) {
      return std::nullopt;
    }
    if (got <= 0) {
      return connection_lost();
    }
    incoming_.append(buffer.data(), static_cast<std::size_t>(got));
  }
  std::string frame = incoming_.substr(taken_ + sizeof(FrameLength), *next_length());
  taken_ += sizeof(FrameLength) + frame.size();
  discard_front(incoming_, taken_);
  return frame;
}

}  // namespace allot
