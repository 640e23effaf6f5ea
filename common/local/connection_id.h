#pragma once

#include <cstdint>

namespace allot {

// Never reused while its listener lives.
enum class ConnectionId : std::uint64_t {};

}  // namespace allot
