#pragma once

#include "common/model/error.h"
#include "worker/protocol/container.h"

namespace allot::worker {

// Waits until the container is ready, and moves this process into it, with the variables and the directory that
// it is to have there.
Result<> enter_container(const ContainerFiles& files);

}  // namespace allot::worker
