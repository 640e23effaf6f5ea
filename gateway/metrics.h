#pragma once

#include <string>

#include "common/protocol/overview.h"

namespace allot::gateway {

// In Prometheus's text format.
std::string metrics_text(const api::Overview& overview);

}  // namespace allot::gateway
