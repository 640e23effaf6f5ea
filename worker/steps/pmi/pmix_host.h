#pragma once

#include <cstdint>
#include <mutex>

#include "worker/steps/pmi/membership.h"

namespace allot::pmi {

// Starts libpmix's server, which Open MPI needs, and gives its port on loopback. Once for a process, which must end
// without destroying the arguments: libpmix's thread uses `membership` whenever it can take `turn`. Do not hold that.
Result<std::uint16_t> host_pmix(Membership& membership, std::mutex& turn);

}  // namespace allot::pmi
