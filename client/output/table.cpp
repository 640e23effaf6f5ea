#include "client/output/table.h"

#include <algorithm>
#include <clocale>
#include <cwchar>
#include <utility>

#include "common/model/error.h"
#include "common/text/lists.h"
#include "common/text/strings.h"

namespace allot {
namespace {

struct Glyph {
  std::size_t bytes = 1;
  std::size_t width = 1;
};

Glyph first_glyph(std::string_view text) {
  if (static_cast<unsigned char>(text.front()) < 0x80) {
    return {};
  }
  static const auto utf8 = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const auto before = ::uselocale(utf8);
  wchar_t character = 0;
  std::mbstate_t state{};
  const std::size_t bytes = std::mbrtowc(&character, text.data(), text.size(), &state);
  const int width = ::wcwidth(character);
  ::uselocale(before);
  return bytes > text.size() ? Glyph{}
                             : Glyph{.bytes = bytes, .width = width < 0 ? 1 : static_cast<std::size_t>(width)};
}

// As much of the start of `text` as fits in `width`.
Glyph measure(std::string_view text, std::size_t width) {
  const auto is_beyond_ascii = [](char byte) { return static_cast<unsigned char>(byte) >= 0x80; };
  const auto ascii = std::min<std::size_t>(std::ranges::find_if(text, is_beyond_ascii) - text.begin(), width);
  Glyph total{.bytes = ascii, .width = ascii};
  while (total.bytes < text.size()) {
    const Glyph glyph = first_glyph(text.substr(total.bytes));
    if (total.width + glyph.width > width) {
      break;
    }
    total.bytes += glyph.bytes;
    total.width += glyph.width;
  }
  return total;
}

// One user's long cell must not pad everyone's rows.
constexpr std::size_t widest_padding = 200;

// Each cell as its colour, its text and a newline, which printable text lacks.
std::string packed(const std::vector<Cell>& row) {
  std::string bytes(summed(row, [](const Cell& cell) { return cell.text.size() + 2; }), '\n');
  for (auto next = bytes.begin(); const Cell& cell : row) {
    *next = static_cast<char>(cell.colour);
    next = std::ranges::copy(cell.text, next + 1).out + 1;
  }
  return bytes;
}

}  // namespace

std::size_t display_width(std::string_view text) { return measure(text, std::string_view::npos).width; }

std::string clipped(std::string_view text, std::size_t width) {
  return std::string{text.substr(0, measure(text, width).bytes)};
}

std::string padded(std::string_view text, std::size_t width, Align align) {
  std::string blanks(width - std::min(width, display_width(text)), ' ');
  return align == Align::left ? blanks.insert(0, text) : blanks.append(text);
}

Cell::Cell(std::string_view content, Colour shade) : text(printable(content)), colour(shade) {}

Table::Table(std::vector<Column> columns) : columns_(std::move(columns)), widths_(columns_.size()) {}

void Table::add(std::vector<Cell> row) {
  invariant(row.size() == columns_.size(), "a row has a cell for each column");
  for (std::size_t at = 0; at < row.size(); ++at) {
    std::string& text = row[at].text;
    if (const std::size_t longest = columns_[at].longest; clips_ && longest > 0 && display_width(text) > longest) {
      text = clipped(text, longest - 1) + "…";
    }
    if (text.size() > widths_[at]) {  // no text takes more columns than bytes
      widths_[at] = std::max(widths_[at], std::min(display_width(text), widest_padding));
    }
  }
  rows_.add(packed(row));
}

std::string Table::line(std::string_view packed_row) const {
  std::string text;
  text.reserve(2 * packed_row.size());
  std::size_t blanks = 0;  // held back, so that no line ends in them
  for (std::size_t at = 0; at < columns_.size(); ++at) {
    const Column& column = columns_[at];
    const auto colour = static_cast<Colour>(packed_row.front());
    const std::string_view cell = packed_row.substr(1, packed_row.find('\n', 1) - 1);
    packed_row.remove_prefix(cell.size() + 2);
    if (column.optional && widths_[at] == 0) {
      continue;
    }
    const std::size_t width = std::max(widths_[at], column.title.size());
    const bool needs_no_padding = column.align == Align::left && at + 1 == columns_.size();
    const std::size_t slack = needs_no_padding ? 0 : width - std::min(width, display_width(cell));
    blanks += column.align == Align::right ? slack : 0;
    if (!cell.empty()) {
      text.append(std::exchange(blanks, 0), ' ');
      text += colour == Colour::plain ? cell : std::string_view{painted(cell, colour)};
    }
    blanks += 2 + (column.align == Align::left ? slack : 0);
  }
  text += '\n';
  return text;
}

void Table::print() const {
  if (std::ranges::any_of(columns_, [](const Column& column) { return !column.title.empty(); })) {
    print_text(line(packed(transformed(columns_, [](const Column& one) { return Cell{one.title, Colour::bold}; }))));
  }
  constexpr std::size_t bytes_in_a_write = 32U << 10U;
  std::string lines;
  rows_.for_each([&](const std::string& row) {
    lines += line(row);
    if (lines.size() >= bytes_in_a_write) {
      print_text(lines);
      lines.clear();
    }
  });
  print_text(lines);
}

std::string Table::text() const {
  return text_printed_by([this] { print(); });
}

}  // namespace allot
