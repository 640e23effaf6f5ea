#pragma once

#include <string>
#include <vector>

#include "common/text/json.h"

namespace allot {

inline Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

template <class Map>
Json map_json(const Map& map) {
  std::vector<Json::Member> members;
  members.reserve(map.size());
  for (const auto& [name, value] : map) {
    members.push_back({name, value});
  }
  return Json::object(members);
}

}  // namespace allot
