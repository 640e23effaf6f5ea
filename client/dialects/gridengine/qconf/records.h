#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "common/model/error.h"

namespace allot::gridengine {

struct RecordLine {
  std::size_t number = 0;
  std::string key;  // in lower case
  std::string value;

  // The error, led by this line's number and key.
  [[nodiscard]] std::unexpected<Error> refuse(const Error& error) const;
};

// The lines of "key value" or "key=value" in which qconf reads every object. A final backslash continues a line, and
// blank lines and # comments are left out.
Result<std::vector<RecordLine>> read_record_lines(std::string_view text);

}  // namespace allot::gridengine
