#include "master/daemon/link_ports.h"

#include <utility>

#include "common/model/try.h"
#include "common/system/files.h"
#include "common/system/log.h"
#include "common/text/endpoint.h"

namespace allot {

Result<> LinkPorts::open_local() {
  TRY(hub_.bind(local_endpoint_));
  return {};
}

Result<> LinkPorts::mend_local() {
  return path_exists(local_endpoint_.substr(ipc_scheme.size())) ? Result<>{} : open_local();
}

Result<std::string> LinkPorts::open_port(const std::string& address) {
  const std::string endpoint = std::string{tcp_scheme} + address;
  if (endpoint == tcp_endpoint_) {
    return address;
  }
  std::string bound = TRY(hub_.bind(endpoint));
  close_port();
  tcp_endpoint_ = std::move(bound);
  log::info("listening for workers on {}", tcp_endpoint_);
  return this->address();
}

void LinkPorts::close_port() {
  if (!tcp_endpoint_.empty()) {
    log::info("no longer listening on {}", tcp_endpoint_);
    hub_.unbind(std::exchange(tcp_endpoint_, {}));
  }
}

std::string LinkPorts::address() const { return tcp_endpoint_.empty() ? "" : tcp_endpoint_.substr(tcp_scheme.size()); }

}  // namespace allot
