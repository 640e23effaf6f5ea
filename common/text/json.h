#pragma once

#include <concepts>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/model/time.h"

namespace allot {

// One JSON value, already as text. Bytes that are not UTF-8 become U+FFFD.
class Json {
 public:
  struct Member;

  Json() = default;  // null
  Json(std::nullopt_t /*none*/) {}
  Json(std::string_view text);
  Json(const std::string& text) : Json(std::string_view{text}) {}
  Json(const char* text) : Json(std::string_view{text}) {}
  Json(bool truth) : text_(truth ? "true" : "false") {}
  Json(double number);  // a whole one has no decimal point
  template <std::integral Integer>
  Json(Integer number) : text_(std::to_string(number)) {}
  template <class T>
  Json(const std::optional<T>& value) : Json(value ? Json(*value) : Json()) {}
  template <class T>
  Json(const std::vector<T>& items) : Json(array({items.begin(), items.end()})) {}

  static Json array(const std::vector<Json>& items);
  static Json object(const std::vector<Member>& members);

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_ = "null";
};

struct Json::Member {
  std::string_view key;
  Json value;
};

// Unix seconds, seconds, or null.
inline Json json_of(std::optional<Time> time) { return time ? Json(unix_seconds(*time)) : Json(); }
inline Json json_of(std::optional<Duration> span) { return span ? Json(in_seconds(*span)) : Json(); }

}  // namespace allot
