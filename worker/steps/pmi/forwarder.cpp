#include "worker/steps/pmi/forwarder.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <utility>

namespace allot::pmi {

Forwarder::Forwarder(EventLoop& loop, Fd listener, std::uint16_t port, std::size_t most_connections)
    : loop_(loop),
      listener_(std::move(listener)),
      port_(port),
      most_connections_(most_connections),
      watch_(loop.watch(listener_.get(), [this] { accept(); })) {}

void Forwarder::accept() {
  Fd near{::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)};
  Fd far{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  const sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(port_), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  if (!near || pairs_.size() >= most_connections_ ||
      ::connect(far.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    return;
  }
  const auto pair = pairs_.insert(pairs_.end(), {Side{std::move(near)}, Side{std::move(far)}});
  for (Side& side : *pair) {
    constexpr int yes = 1;
    ::setsockopt(side.socket.get(), IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes);
    side.watch = loop_.watch(side.socket.get(), [this, pair] {
      auto& [one, other] = *pair;
      if (!carry(one, other) || !carry(other, one)) {
        pairs_.erase(pair);
        return;
      }
      one.watch.want({.read = other.unsent.empty(), .write = !one.unsent.empty()});
      other.watch.want({.read = one.unsent.empty(), .write = !other.unsent.empty()});
    });
  }
}

bool Forwarder::carry(Side& from, Side& to) {
  if (to.unsent.empty()) {
    std::array<char, 64U << 10U> buffer;
    const ssize_t got = ::recv(from.socket.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (got <= 0) {
      return got < 0 && errno == EAGAIN;
    }
    to.unsent.assign(buffer.data(), static_cast<std::size_t>(got));
  }
  const ssize_t sent = ::send(to.socket.get(), to.unsent.data(), to.unsent.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (sent < 0) {
    return errno == EAGAIN;
  }
  to.unsent.erase(0, static_cast<std::size_t>(sent));
  return true;
}

}  // namespace allot::pmi
