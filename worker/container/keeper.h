#pragma once

#include "common/model/error.h"
#include "worker/protocol/container.h"

namespace allot::worker {

// Has the container made, reports on that, and waits until it is killed or the container ends. All the runtime's
// processes descend from this one, which is how the supervisor tells them from the job's.
Result<> keep_container(const ContainerFiles& files);

// After that, so that the worker can remove the directory.
Result<> remove_container(const ContainerFiles& files);

}  // namespace allot::worker
