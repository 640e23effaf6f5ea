#pragma once

#include <optional>

#include "client/output/console.h"
#include "common/text/json.h"
#include "common/vocabulary/time.h"

namespace allot {

// Prints an array as its items come, one a line. A listing that fails before its first item prints nothing.
class JsonArray {
 public:
  void add(const Json& item) {
    print_text(empty_ ? "[\n  " : ",\n  ");
    print_text(item.text());
    empty_ = false;
  }
  void finish() const { print_text(empty_ ? "[]\n" : "\n]\n"); }

 private:
  bool empty_ = true;
};

// Unix seconds, seconds, or null.
inline Json json_of(std::optional<Time> time) { return time ? Json(unix_seconds(*time)) : Json(); }
inline Json json_of(std::optional<Duration> span) { return span ? Json(in_seconds(*span)) : Json(); }

}  // namespace allot
