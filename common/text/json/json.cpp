#include "common/text/json.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "common/text/strings.h"

namespace allot {

namespace {

void append_json_string(std::string& out, std::string_view text) {
  if (std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; })) {
    out += '"';
    out += text;
    out += '"';
  } else {
    // JSON lets DEL and the C1 controls stand as they are, and a terminal would obey them.
    const bool only_ascii = printable(text) != text;
    out += nlohmann::json(text).dump(-1, ' ', only_ascii, nlohmann::json::error_handler_t::replace);
  }
}

}  // namespace

Json::Json(std::string_view text) : text_() { append_json_string(text_, text); }

Json::Json(double number) {
  if (std::isfinite(number)) {
    text_ = fmt::format("{}", number);
  }
}

Json Json::array(const std::vector<Json>& items) {
  Json list;
  list.text_ = "[";
  for (const Json& item : items) {
    if (&item != items.data()) {
      list.text_ += ',';
    }
    list.text_ += item.text_;
  }
  list.text_ += ']';
  return list;
}

Json Json::object(const std::vector<Member>& members) {
  Json table;
  table.text_ = "{";
  for (const Member& member : members) {
    if (&member != members.data()) {
      table.text_ += ',';
    }
    append_json_string(table.text_, member.key);
    table.text_ += ':';
    table.text_ += member.value.text_;
  }
  table.text_ += '}';
  return table;
}

}  // namespace allot
