#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/model/error.h"
#include "common/text/scanner.h"

// TOML as a small tree of our own, so that only this folder pays for compiling toml++.
namespace allot {

struct Setting {
  enum class Kind { text, number, boolean, date, list, table };

  Kind kind = Kind::table;
  std::string key;  // an item of a list has the list's
  std::uint32_t line = 1;
  std::string text;               // any value that is neither list nor table
  std::vector<Setting> children;  // in the file's order
};

// An error is led by its line.
Result<Setting> parse_toml(std::string_view text);
// From its opening quote, to just past its closing one.
void skip_toml_string(Scanner& in);

}  // namespace allot
