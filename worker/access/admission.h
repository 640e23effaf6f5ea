#pragma once

#include <string>

#include "common/model/job.h"
#include "worker/protocol/state_directory.h"

namespace allot::worker {

// Whether the user may log in to the node. It reads only the node's own files, so it works with no daemon running.
Result<> admit(const User& user, const StateDirectory& state, const std::string& node);

}  // namespace allot::worker
