#include "common/local/dialling.h"

#include <sys/socket.h>

#include <array>
#include <cstring>

namespace allot {
namespace {

// One byte, with room for a descriptor.
struct Datagram {
  Datagram() = default;
  Datagram(const Datagram&) = delete;
  Datagram& operator=(const Datagram&) = delete;

  Destination destination{};  // NOLINT(bugprone-invalid-enum-default-initialization): that of an empty datagram
  iovec data{.iov_base = &destination, .iov_len = sizeof destination};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{
      .msg_iov = &data, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = CMSG_LEN(sizeof(int))};
};

}  // namespace

bool send_dialled(int line, const Dialled& message) {
  Datagram datagram;
  datagram.destination = message.destination;
  if (const int socket = message.socket.get(); socket >= 0) {
    cmsghdr* rights = CMSG_FIRSTHDR(&datagram.header);
    *rights = {.cmsg_len = CMSG_LEN(sizeof socket), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    std::memcpy(CMSG_DATA(rights), &socket, sizeof socket);
  } else {
    datagram.header.msg_controllen = 0;
  }
  return ::sendmsg(line, &datagram.header, MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
}

std::optional<Dialled> receive_dialled(int line) {
  Datagram datagram;
  if (::recvmsg(line, &datagram.header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) < 0) {
    return std::nullopt;
  }
  int socket = -1;
  if (const cmsghdr* rights = CMSG_FIRSTHDR(&datagram.header); rights != nullptr && rights->cmsg_type == SCM_RIGHTS) {
    std::memcpy(&socket, CMSG_DATA(rights), sizeof socket);
  }
  Dialled message{datagram.destination, Fd{socket}};
  const bool is_known = message.destination == Destination::master || message.destination == Destination::relay;
  return is_known ? std::optional{std::move(message)} : std::nullopt;
}

}  // namespace allot
