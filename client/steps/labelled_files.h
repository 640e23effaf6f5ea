#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "client/steps/foreground.h"
#include "client/steps/line_merger.h"

namespace allot {

// A task that opens its own file cannot put its rank before each line, so with labels this process writes the files.
class LabelledFiles {
 public:
  // Makes the files, or empties them.
  Result<> open(const Step& step, const StepLayout& layout, const ListedTask& task);
  // False if that stream has no file.
  bool write(std::uint32_t rank, bool is_error, const std::string& bytes);
  // With the first failure to write.
  Result<> finish();

 private:
  using Files = std::map<std::string, LineMerger>;  // by path

  void append(const std::string& path, const std::string& text);

  Files files_;
  std::vector<std::array<Files::pointer, 2>> by_rank_;  // for output, and for errors
  Result<> result_;
};

}  // namespace allot
