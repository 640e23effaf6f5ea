#pragma once

#include <string>

#include "common/protocol/overview.h"

namespace allot {

// "head is the master, and its standby spare is in sync"
std::string pair_summary(const api::PairView& pair);

}  // namespace allot
