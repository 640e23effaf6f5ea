#pragma once

#include <string>

#include "common/protocol/overview.h"

namespace allot::web {

// In Prometheus's text format.
std::string metrics_text(const api::Overview& overview);

}  // namespace allot::web
