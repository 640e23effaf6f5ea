#pragma once

#include <cstddef>

#include "common/model/job.h"

// Roughly how many bytes something takes, in memory or in a message, for whatever must stay bounded however large one
// user's jobs are.
namespace allot {

std::size_t footprint_of(const Demand& demand);
std::size_t footprint_of(const JobRequest& request);

}  // namespace allot
