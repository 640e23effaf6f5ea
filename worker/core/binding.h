#pragma once

#include <span>

#include "worker/core/machine.h"

namespace allot::worker {

// Cpus for a job, out of those that are free: whole cores before single threads, near its GPUs if they suffice, and
// in the fullest core, cache, NUMA node or socket that has room. All that are free, if they are too few.
CpuSet choose_cpus(std::span<const Cpu> cpus, const CpuSet& taken, std::size_t count, const CpuSet& nearby);

}  // namespace allot::worker
