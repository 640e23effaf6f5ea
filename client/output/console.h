#pragma once

#include <cstddef>
#include <cstdio>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include <fmt/core.h>

// A command's stdout and stderr. Stdout is buffered. If its reader has gone the process ends quietly, and after any
// other failed write it ends with an error.
namespace allot {

// As it is: pass users' text through printable() first.
void print_text(std::string_view text);
void flush_output();
// What the user must be told if the process ends for a failed write. Empty: nothing.
void set_last_words(std::string line);
// What `print` prints, which then does not reach stdout.
std::string text_printed_by(const std::function<void()>& print);

template <class... Args>
void print_line(fmt::format_string<Args...> text, Args&&... args) {
  print_text(fmt::format(text, std::forward<Args>(args)...) + '\n');
}

// One printable line on stderr, after whatever stdout holds.
void tell(std::string_view line);
// "PROGRAM: line"
void complain(std::string_view line);
// "PROGRAM: warning: line"
void warn(std::string_view line);

enum class Colour { plain, bold, faint, red, green, yellow, blue };

// A terminal that can redraw a line.
bool is_terminal(std::FILE* stream);
// 0 if it is no terminal.
std::size_t terminal_width(std::FILE* stream);
// Coloured only if stdout is a terminal, and NO_COLOR is not set.
std::string painted(std::string_view text, Colour colour);

}  // namespace allot
