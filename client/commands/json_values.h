#pragma once

#include <string>

#include "common/text/json.h"

namespace allot {

inline Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

}  // namespace allot
