#pragma once

#include <array>

#include "common/model/ids.h"
#include "common/protocol/streams.h"

namespace allot {

// What the master writes, as it is, into the pipe to its relay.
struct StreamTicket {
  std::array<char, api::ticket_bytes> bytes{};
  Uid owner{};
};

}  // namespace allot
