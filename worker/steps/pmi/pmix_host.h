#pragma once

#include <cstdint>
#include <mutex>

#include "worker/steps/pmi/mpi_group.h"

namespace allot::pmi {

// Starts libpmix's server, which Open MPI needs, and gives its port on loopback. Once for a process, which must end
// without destroying the arguments: libpmix's thread uses `group` whenever it can take `mutex`. Do not hold that.
Result<std::uint16_t> host_pmix(MpiGroup& group, std::mutex& mutex);

}  // namespace allot::pmi
