#pragma once

#include <string_view>
#include <utility>

#include <fmt/core.h>

// A daemon's log: one printable line an entry, by default on stderr. A full disk loses the entry and nothing else.
namespace allot::log {

enum class Level { error = 3, warning = 4, info = 6 };  // as syslog numbers them

// Where this thread's entries go. The descriptor stays the caller's.
void direct_to(int fd);
int descriptor();

void write(Level level, std::string_view text);

template <class... Args>
void info(fmt::format_string<Args...> text, Args&&... args) {
  write(Level::info, fmt::format(text, std::forward<Args>(args)...));
}

template <class... Args>
void warning(fmt::format_string<Args...> text, Args&&... args) {
  write(Level::warning, fmt::format(text, std::forward<Args>(args)...));
}

template <class... Args>
void error(fmt::format_string<Args...> text, Args&&... args) {
  write(Level::error, fmt::format(text, std::forward<Args>(args)...));
}

}  // namespace allot::log
