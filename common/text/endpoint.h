#pragma once

#include <string>
#include <string_view>

#include "common/text/address.h"

// Where a master listens for workers: "tcp://head:7118", or on its own host "ipc://PATH".
namespace allot {

inline constexpr std::string_view tcp_scheme = "tcp://";
inline constexpr std::string_view ipc_scheme = "ipc://";

inline bool is_local_endpoint(std::string_view endpoint) { return endpoint.starts_with(ipc_scheme); }
inline bool is_tcp_endpoint(std::string_view endpoint) { return endpoint.starts_with(tcp_scheme); }

inline std::string tcp_endpoint_at(const Address& address) { return std::string{tcp_scheme} + address.text(); }

// Empty unless it is of TCP.
inline Address address_of_endpoint(std::string_view endpoint) {
  return is_tcp_endpoint(endpoint) ? split_address(std::string{endpoint.substr(tcp_scheme.size())}) : Address{};
}

}  // namespace allot
