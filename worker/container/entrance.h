#pragma once

#include <string>
#include <vector>

#include "common/model/error.h"
#include "worker/protocol/container.h"

namespace allot::worker {

// Waits until the container is ready, and moves this process into it, with the variables and the directory that
// it is to have there.
Result<> enter_container(const ContainerFiles& files);

// The image's variables are set over those of the host, except for those that are about the job or its owner.
std::vector<std::string> environment_inside(const std::vector<std::string>& outside, const ContainerReport& container);

}  // namespace allot::worker
