#pragma once

#include <string>

#include "common/link/hub.h"

namespace allot {

// Where workers and the other master reach this daemon: a socket in its directory, and a TCP port.
class LinkPorts {
 public:
  LinkPorts(EventLoop& loop, const KeyPair& keys, std::string local_endpoint, Hub::Handlers handlers)
      : hub_(loop, keys, std::move(handlers)), local_endpoint_(std::move(local_endpoint)) {}

  Hub& hub() { return hub_; }

  Result<> open_local();
  // Makes the socket again if it has been removed.
  Result<> mend_local();

  // Moves the TCP port to ADDRESS:PORT, unless it is there. Returns it as bound.
  Result<std::string> open_port(const std::string& address);
  void close_port();
  // Empty while it is closed.
  [[nodiscard]] std::string address() const;

 private:
  Hub hub_;
  std::string local_endpoint_;
  std::string tcp_endpoint_;
};

}  // namespace allot
