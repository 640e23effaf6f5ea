#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "common/system/fd.h"

namespace allot {

// Keeps the rows of a listing that cannot be printed as they come, because they must be sorted, measured or counted
// first. What exceeds `most_in_memory` goes to a nameless temporary file, or stays in memory if that cannot be written.
class Spool {
 public:
  struct Row {
    std::string key;
    std::string text;
  };

  explicit Spool(std::size_t most_in_memory = 4U << 20U) : most_in_memory_(most_in_memory) {}

  void add(std::string text, std::string key = {});
  [[nodiscard]] std::uint64_t size() const { return size_; }
  [[nodiscard]] std::size_t bytes_in_memory() const { return bytes_in_memory_; }

  // By the bytes of their keys; equal ones as they came. If the file cannot be read, the process ends with an error.
  void for_each(const std::function<void(const std::string& text)>& visit) const;
  void print() const;

 private:
  [[nodiscard]] std::vector<const Row*> sorted_rows() const;
  Result<> move_to_file();

  std::size_t most_in_memory_;
  std::size_t bytes_in_memory_ = 0;
  std::uint64_t size_ = 0;
  std::vector<Row> rows_;
  Fd file_;
  std::vector<std::uint64_t> batch_ends_;  // the file is a series of sorted batches
};

// A part of a key, whose bytes sort as the numbers do.
std::string key_of_number(std::int64_t number);

}  // namespace allot
