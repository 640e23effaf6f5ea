#pragma once

#include <string>
#include <string_view>

namespace allot {

// A field that cannot be split at `delimiter`, so that a job's name cannot forge the fields after it. Each character
// that would begin a delimiter is written as "\x7c".
std::string delimited_field(std::string_view text, std::string_view delimiter);

}  // namespace allot
