#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace allot {

// Makes one stream of the same stream of several tasks.
class LineMerger {
 public:
  // A line that is longer is passed on in pieces.
  static constexpr std::size_t longest_line = 1U << 20U;

  struct Style {
    bool whole_lines = false;
    bool label = false;
    std::uint32_t tasks = 1;
  };

  explicit LineMerger(Style style) : style_(style) {}

  // Each gives what can be written now. No bytes mean that the task's stream has ended.
  std::string add(std::uint32_t rank, std::string bytes);
  std::string finish();

 private:
  std::string labelled(std::uint32_t rank, std::string text);

  Style style_;
  std::map<std::uint32_t, std::string> unfinished_;
  std::optional<std::uint32_t> in_mid_line_;
};

}  // namespace allot
