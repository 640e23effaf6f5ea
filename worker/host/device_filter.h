#pragma once

#include <span>

#include "worker/host/cgroup.h"
#include "worker/protocol/messages.h"

namespace allot::worker {

// Forbids the group's processes to open these devices, for as long as the group exists. Needs root.
Result<> deny_devices(const Cgroup& group, std::span<const Device> devices);

}  // namespace allot::worker
