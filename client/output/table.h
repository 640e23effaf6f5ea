#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "client/output/console.h"
#include "client/output/spool.h"

namespace allot {

enum class Align { left, right };

// The terminal columns that printable text takes.
std::size_t display_width(std::string_view text);
// For fixed-width formats. Both take printable text, and count terminal columns.
std::string padded(std::string_view text, std::size_t width, Align align = Align::left);
std::string clipped(std::string_view text, std::size_t width);

struct Column {
  std::string title;
  Align align = Align::left;
  std::size_t longest = 0;  // on a terminal, longer cells are cut short; 0: never
  bool optional = false;    // left out if all its cells are empty
};

struct Cell {
  Cell(std::string_view content, Colour shade = Colour::plain);  // makes it printable
  Cell(const std::string& content) : Cell(std::string_view{content}) {}
  Cell(const char* content) : Cell(std::string_view{content}) {}

  std::string text;
  Colour colour;
};

// Columns as wide as their cells, two blanks apart. If no column has a title there is no header. It may have any number
// of rows.
class Table {
 public:
  explicit Table(std::vector<Column> columns);

  void add(std::vector<Cell> row);
  [[nodiscard]] bool empty() const { return rows_.size() == 0; }
  void print() const;
  [[nodiscard]] std::string text() const;

 private:
  [[nodiscard]] std::string line(std::string_view packed_row) const;

  std::vector<Column> columns_;
  std::vector<std::size_t> widths_;  // of the cells alone
  Spool rows_;
  bool clips_ = is_terminal(stdout);
};

}  // namespace allot
