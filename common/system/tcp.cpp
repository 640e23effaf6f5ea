#include "common/system/tcp.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <array>
#include <cstdint>
#include <memory>

#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot {

Result<Fd> listen_tcp(const Address& address) {
  std::string host = equal_ignoring_case(address.host, "localhost") ? "127.0.0.1" : address.host;
  std::erase_if(host, [](char letter) { return letter == '[' || letter == ']'; });
  const addrinfo hints{.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  // A bare number would pass for an IPv4 address.
  if (host.find_first_of(".:") == std::string::npos || !parse_integer(address.port, 0, UINT16_MAX) ||
      ::getaddrinfo(host.c_str(), address.port.c_str(), &hints, &found) != 0) {
    return fail(Error{.cause = fmt::format("{} is not an IP address and a port", in_quotes(address.text())),
                      .remedy = "write it like 127.0.0.1:8080, [::1]:8080, or :8080 for every address"});
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owned{found, ::freeaddrinfo};
  const std::string name = address.text();
  const int yes = 1;
  Fd socket{::socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)};
  if (!socket || ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) != 0 ||
      ::bind(socket.get(), found->ai_addr, found->ai_addrlen) != 0 || ::listen(socket.get(), SOMAXCONN) != 0) {
    return fail_errno("listen on", name);
  }
  return socket;
}

namespace {

Address address_of(int socket, int (*ask)(int, sockaddr*, socklen_t*)) {
  sockaddr_storage storage{};
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  ask(socket, address, &size);
  ::getnameinfo(address, size, host.data(), host.size(), port.data(), port.size(), NI_NUMERICHOST | NI_NUMERICSERV);
  constexpr std::string_view mapped = "::ffff:";  // leads an IPv4 address on an IPv6 socket
  const std::string text = host.data();
  return {text.starts_with(mapped) ? text.substr(mapped.size())
          : text.contains(':')     ? "[" + text + "]"
                                   : text,
          port.data()};
}

}  // namespace

Address local_address_of(int socket) { return address_of(socket, ::getsockname); }

Address peer_address_of(int socket) { return address_of(socket, ::getpeername); }

Result<Fd> connect_tcp(const Address& address, Duration timeout) {
  std::string host = address.host;
  std::erase_if(host, [](char letter) { return letter == '[' || letter == ']'; });
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int code = ::getaddrinfo(host.c_str(), address.port.c_str(), &hints, &found); code != 0) {
    return fail({.cause = fmt::format("cannot find {}: {}", host, ::gai_strerror(code)), .fault = Fault::unavailable});
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owned{found, ::freeaddrinfo};
  const timeval patience{.tv_sec = std::chrono::ceil<std::chrono::seconds>(timeout).count()};
  const timeval endless{};
  int code = 0;
  for (const addrinfo* next = found; next != nullptr; next = next->ai_next) {
    Fd socket{::socket(next->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0)};
    ::setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    if (::connect(socket.get(), next->ai_addr, next->ai_addrlen) == 0) {
      ::setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &endless, sizeof endless);
      tune_tcp(socket.get());
      return socket;
    }
    code = errno == EINPROGRESS ? ETIMEDOUT : errno;
  }
  Error error = fail_errno("connect to", address.text(), code).error();
  error.fault = Fault::unavailable;
  return fail(std::move(error));
}

void tune_tcp(int socket) {
  const auto set = [socket](int level, int option, int value) {
    ::setsockopt(socket, level, option, &value, sizeof value);
  };
  set(IPPROTO_TCP, TCP_NODELAY, 1);
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 30);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 10);
  set(IPPROTO_TCP, TCP_KEEPCNT, 3);
}

}  // namespace allot
