#pragma once

#include <cstdint>

#include "tests/faults/simulation/disk.h"
#include "tests/faults/simulation/environment.h"

namespace allot::faults {

// Sets a cluster of four nodes up on an empty disk, puts it through three minutes of faults, and waits for its work to
// finish. All of that follows from the seed. Throws BrokenPromise.
void simulate(std::uint32_t seed, Masters masters, Disk& disk, Coverage& coverage, bool traces);

}  // namespace allot::faults
