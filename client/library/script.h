#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/model/error.h"

namespace allot {

struct Script {
  std::string name;  // as the user typed it, for messages; "stdin" if it came from there
  std::string path;  // absolute; empty if it came from no file
  std::string text;
};

// "-" is standard input. Refuses what is too large, empty or not text.
Result<Script> read_script(const std::string& path);

// One for each line that is neither blank nor a comment, and at least one. "-" is standard input.
Result<std::vector<std::string>> read_commands(const std::string& path);

// Without a BOM, and with LF for CRLF. Binary data after the text, as in a self-extracting archive, stays as it is.
std::string normalise_script(std::string text);

// Those in a LOADEDMODULES value, as the `module` and `ml` commands in the script leave them. Sorted and distinct.
std::vector<std::string> modules_of(std::string_view loaded_modules, std::string_view script);

}  // namespace allot
