#pragma once

#include <cstdint>
#include <string>

#include "common/model/try.h"
#include "common/system/tcp.h"
#include "common/text/units.h"

namespace allot {

// Two above that port, so that a firewall or a tunnel can know it. Any other is better than none.
inline Result<Fd> listen_beside(const Address& other) {
  const std::int64_t port = TRY(parse_integer(other.port, 0, UINT16_MAX));
  auto usual = listen_tcp({other.host, std::to_string(port + 2)});
  return usual ? std::move(usual) : listen_tcp({other.host, "0"});
}

}  // namespace allot
