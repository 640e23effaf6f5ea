#pragma once

#include <string>
#include <string_view>

#include "common/text/address.h"

// Where a master listens for workers: "tcp://head:7118", or on its own host "ipc://PATH".
namespace allot {

inline bool is_local_endpoint(std::string_view endpoint) { return endpoint.starts_with("ipc://"); }

// Empty unless it is of TCP.
inline Address address_of_endpoint(std::string_view endpoint) {
  constexpr std::string_view scheme = "tcp://";
  return endpoint.starts_with(scheme) ? split_address(std::string{endpoint.substr(scheme.size())}) : Address{};
}

}  // namespace allot
