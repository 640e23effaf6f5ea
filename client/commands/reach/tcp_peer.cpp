#include "client/commands/reach/tcp_peer.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include "common/system/fd.h"

namespace allot {

Result<Uid> owner_of_tcp_peer(int socket) {
  sockaddr_in ours{};
  sockaddr_in theirs{};
  socklen_t size = sizeof ours;
  if (::getsockname(socket, reinterpret_cast<sockaddr*>(&ours), &size) != 0 ||
      ::getpeername(socket, reinterpret_cast<sockaddr*>(&theirs), &size) != 0) {
    return fail_errno("tell", "whose it is");
  }
  const struct {
    nlmsghdr header;
    inet_diag_req_v2 body;
  } question{{.nlmsg_len = sizeof question, .nlmsg_type = SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST},
             {.sdiag_family = AF_INET,
              .sdiag_protocol = IPPROTO_TCP,
              .idiag_states = ~0U,
              .id = {.idiag_sport = theirs.sin_port,
                     .idiag_dport = ours.sin_port,
                     .idiag_src = {theirs.sin_addr.s_addr},
                     .idiag_dst = {ours.sin_addr.s_addr},
                     .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}}};
  struct {
    nlmsghdr header;
    union {
      inet_diag_msg found;
      nlmsgerr refusal;
    };
  } answer{};
  const Fd kernel{::socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG)};
  if (!kernel || ::send(kernel.get(), &question, sizeof question, 0) < 0 ||
      ::recv(kernel.get(), &answer, sizeof answer, 0) < 0) {
    return fail_errno("tell", "whose it is");
  }
  if (answer.header.nlmsg_type != SOCK_DIAG_BY_FAMILY) {
    return fail_errno("tell", "whose it is", -answer.refusal.error);
  }
  // A socket that has been closed shows as root's. And for one that is gone, the kernel may offer a listener instead.
  if (answer.found.idiag_inode == 0 || answer.found.id.idiag_dport != ours.sin_port) {
    return fail("it was closed before its owner was known");
  }
  return Uid{answer.found.idiag_uid};
}

}  // namespace allot
