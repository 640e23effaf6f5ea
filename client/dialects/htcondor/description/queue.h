#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/model/error.h"

namespace allot::htcondor {

// `queue [COUNT] [VARIABLES in|from|matching [SLICE] ITEMS]`
struct QueueStatement {
  struct Item {
    std::size_t index = 0;  // before slicing
    std::vector<std::string> values;
  };

  std::uint32_t count = 1;  // for each item
  std::vector<std::string> variables;
  std::vector<Item> items;  // one with no values, if the statement has no list
};

// `text` is what follows the keyword, with its macros expanded and all its lines. Reads the file, runs the command or
// looks for the matches that it names.
Result<QueueStatement> parse_queue(std::string_view text);
// Whether the line opens a list that goes on until a line that begins with a closing bracket.
bool opens_item_list(std::string_view line);

// Of a file, or of a command if `source` ends in |.
Result<std::string> read_source(std::string_view source);

}  // namespace allot::htcondor
