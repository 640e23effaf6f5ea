#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace allot {

std::string_view trim(std::string_view text);
std::string lower(std::string_view text);
std::string upper(std::string_view text);
bool equal_ignoring_case(std::string_view a, std::string_view b);
// And not empty.
bool all_digits(std::string_view text);

// Keeps empty fields; empty text has none.
std::vector<std::string> split(std::string_view text, char separator);
// Drops empty fields.
std::vector<std::string> words(std::string_view text, std::string_view separators = " \t\r\n");
// Without a leading BOM, and without the LF or CRLF that ends each.
std::vector<std::string_view> lines_of(std::string_view text);
std::string join(std::span<const std::string> items, std::string_view separator);

// Two digits a byte, in lower case.
std::string in_hex(std::string_view bytes);
// As in a URL: each byte is %XX, but for ASCII letters and digits and those in `plain`.
std::string percent_encoded(std::string_view text, std::string_view plain);
// Whether it begins with "SCHEME://".
bool is_url(std::string_view text);
// "1 node", "2 nodes"
std::string counted(std::uint64_t count, std::string_view noun);
// With * and ?.
bool glob_matches(std::string_view glob, std::string_view text);
// "4.0.2" is after "4.0" and before "4.10": runs of digits compare as numbers. Negative, zero or positive.
int compare_versions(std::string_view a, std::string_view b);

// The candidate that `word` is most likely a misspelling of, if any is close.
std::optional<std::string> nearest(std::string_view word, std::span<const std::string> candidates);
// " (did you mean 'broadwell'?)", or nothing.
std::string did_you_mean(std::string_view word, std::span<const std::string> candidates);

// One line that a terminal, log or mail header shows as it is: controls and broken UTF-8 become \n, \x1b and so on.
std::string printable(std::string_view text);
// For messages: printable, between single quotes, and cut short if it is long.
std::string in_quotes(std::string_view text);
// With a backslash before each of the `special` characters.
std::string backslashed(std::string_view text, std::string_view special);
// One word to a POSIX shell.
std::string shell_quoted(std::string_view text);

}  // namespace allot
