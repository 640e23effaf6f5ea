#pragma once

#include <span>

#include "worker/core/machine.h"

namespace allot::worker {

// The variables that show a job these cards and no others.
Labels gpu_variables(const Machine& machine, std::span<const GpuShare> shares);

// The device files of all other cards.
std::vector<Device> devices_outside(const Machine& machine, std::span<const GpuShare> shares);

}  // namespace allot::worker
