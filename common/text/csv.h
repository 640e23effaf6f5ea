#pragma once

#include <string>
#include <string_view>

#include "common/text/strings.h"

namespace allot {

// One field that a spreadsheet, a terminal and a CSV reader all take as text. What could be a formula is led by an
// apostrophe, except the -1 by which a trace means an unknown user.
inline std::string csv_text(std::string_view text) {
  std::string field = printable(text);
  const std::string_view start = trim(field).substr(0, 1);
  if (start.find_first_of("=+-@") == 0 && field != "-1") {
    field.insert(0, "'");
  }
  if (field.find_first_of(",;\"") == std::string::npos) {
    return field;
  }
  std::string quoted = "\"";
  for (const char c : field) {
    quoted.append(c == '"' ? 2 : 1, c);
  }
  return quoted + '"';
}

}  // namespace allot
