#pragma once

#include <string>

#include "common/text/json.h"
#include "common/text/lists.h"

namespace allot {

inline Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json map_json(const auto& map) {
  return Json::object(transformed(map, [](const auto& entry) { return Json::Member{entry.first, entry.second}; }));
}

}  // namespace allot
