#include "common/text/strings.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include <fmt/core.h>

#include "common/text/scanner.h"

namespace allot {

namespace {

char lower_letter(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }
char upper_letter(char c) { return c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c; }

// Insertions, deletions, replacements and swaps of neighbours.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> above = row;
  std::vector<std::size_t> two_above = row;
  for (std::size_t i = 1; i <= a.size(); ++i) {
    std::swap(two_above, above);
    std::swap(above, row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], two_above[j - 2] + 1);
      }
    }
  }
  return row.back();
}

// The bytes of the character that leads `text`, if it is valid UTF-8 and shows as itself; else 0.
std::size_t shown_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) {
    return lead >= ' ' && lead != 0x7f ? 1 : 0;
  }
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length < 2 || length > 4 || length > text.size()) {
    return 0;
  }
  char32_t code = lead & (0x7fU >> length);
  for (const char c : text.substr(1, length - 1)) {
    if ((c & 0xc0) != 0x80) {
      return 0;
    }
    code = (code << 6U) | (c & 0x3f);
  }
  constexpr std::array<char32_t, 5> least{0, 0, 0xa0, 0x800, 0x10000};  // below 0xa0 lie the C1 controls
  const bool valid = code >= least.at(length) && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
  const bool reorders_or_breaks_line = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return valid && !reorders_or_breaks_line ? length : 0;
}

std::string escaped_byte(char c) {
  switch (c) {
    case '\n':
      return "\\n";
    case '\r':
      return "\\r";
    case '\t':
      return "\\t";
    default:
      return fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
  }
}

}  // namespace

std::string_view trim(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) {
    text.remove_prefix(1);
  }
  while (!text.empty() && is_blank(text.back())) {
    text.remove_suffix(1);
  }
  return text;
}

std::string lower(std::string_view text) {
  std::string result{text};
  std::ranges::transform(result, result.begin(), lower_letter);
  return result;
}

std::string upper(std::string_view text) {
  std::string result{text};
  std::ranges::transform(result, result.begin(), upper_letter);
  return result;
}

bool equal_ignoring_case(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, lower_letter, lower_letter);
}

bool all_digits(std::string_view text) { return !text.empty() && std::ranges::all_of(text, is_digit); }

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> fields;
  for (std::size_t start = 0; !text.empty() && start <= text.size();) {
    const std::size_t end = std::min(text.find(separator, start), text.size());
    fields.emplace_back(text.substr(start, end - start));
    start = end + 1;
  }
  return fields;
}

std::vector<std::string> words(std::string_view text, std::string_view separators) {
  std::vector<std::string> found;
  for (std::size_t start = text.find_first_not_of(separators); start != std::string_view::npos;) {
    const std::size_t end = text.find_first_of(separators, start);
    found.emplace_back(text.substr(start, end - start));
    start = text.find_first_not_of(separators, end);
  }
  return found;
}

std::vector<std::string_view> lines_of(std::string_view text) {
  Scanner in{text};
  in.take("\xef\xbb\xbf");
  std::vector<std::string_view> lines;
  while (!in.done()) {
    std::string_view line = in.take_while([](char c) { return c != '\n'; });
    line.remove_suffix(line.ends_with('\r') ? 1 : 0);
    lines.push_back(line);
    in.next();
  }
  return lines;
}

std::string join(std::span<const std::string> items, std::string_view separator) {
  std::string text;
  for (const std::string& item : items) {
    if (&item != items.data()) {
      text += separator;
    }
    text += item;
  }
  return text;
}

std::string in_hex(std::string_view bytes) {
  std::string digits;
  for (const char byte : bytes) {
    digits += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  }
  return digits;
}

std::string percent_encoded(std::string_view text, std::string_view plain) {
  std::string encoded;
  for (const char byte : text) {
    const bool is_plain = is_letter(byte) || is_digit(byte) || plain.contains(byte);
    encoded += is_plain ? std::string{byte} : fmt::format("%{:02X}", static_cast<unsigned char>(byte));
  }
  return encoded;
}

bool is_url(std::string_view text) {
  const std::size_t end = text.find("://");
  const auto is_of_a_scheme = [](char c) { return is_letter(c) || is_digit(c) || c == '+' || c == '-'; };
  return end != std::string_view::npos && end > 0 && std::ranges::all_of(text.substr(0, end), is_of_a_scheme);
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

bool glob_matches(std::string_view glob, std::string_view text) {
  // Only the latest * is ever retried, so the cost is at most the product of the two lengths.
  std::size_t at = 0;
  std::size_t after_star = std::string_view::npos;
  std::size_t retry_from = 0;
  for (std::size_t i = 0; i < text.size();) {
    if (at < glob.size() && glob[at] == '*') {
      after_star = ++at;
      retry_from = i;
    } else if (at < glob.size() && (glob[at] == '?' || glob[at] == text[i])) {
      ++at;
      ++i;
    } else if (after_star != std::string_view::npos) {
      at = after_star;
      i = ++retry_from;
    } else {
      return false;
    }
  }
  return glob.find_first_not_of('*', at) == std::string_view::npos;
}

int compare_versions(std::string_view a, std::string_view b) {
  const auto number = [](Scanner& in) {
    in.take_while([](char c) { return c == '0'; });
    const std::string_view digits = in.take_while(is_digit);
    return std::pair{digits.size(), digits};
  };
  Scanner left{a};
  Scanner right{b};
  while (!left.done() && !right.done()) {
    const auto order =
        is_digit(left.peek()) && is_digit(right.peek()) ? number(left) <=> number(right) : left.next() <=> right.next();
    if (order != 0) {
      return order < 0 ? -1 : 1;
    }
  }
  return static_cast<int>(right.done()) - static_cast<int>(left.done());
}

std::optional<std::string> nearest(std::string_view word, std::span<const std::string> candidates) {
  constexpr std::size_t longest_word = 64;
  constexpr std::size_t telling_fragment = 3;
  if (word.empty() || word.size() > longest_word) {
    return std::nullopt;
  }
  const std::string typed = lower(word);
  std::optional<std::string> best;
  std::size_t least = longest_word;
  for (const std::string& candidate : candidates) {
    const std::string known = lower(std::string_view{candidate}.substr(0, longest_word));
    const std::size_t distance = edit_distance(typed, known);
    const std::size_t shorter = std::min(typed.size(), known.size());
    const std::size_t longer = std::max(typed.size(), known.size());
    const bool close = (distance <= (longer + 1) / 3 && distance < shorter) ||
                       (shorter >= telling_fragment && (known.contains(typed) || typed.contains(known)));
    if (close && distance < least) {
      least = distance;
      best = candidate;
    }
  }
  return best;
}

std::string did_you_mean(std::string_view word, std::span<const std::string> candidates) {
  const auto meant = nearest(word, candidates);
  return meant ? fmt::format(" (did you mean {}?)", in_quotes(*meant)) : "";
}

std::string printable(std::string_view text) {
  std::string shown{text.begin(), std::ranges::find_if(text, [](char c) { return c < ' ' || c > '~'; })};
  text.remove_prefix(shown.size());
  while (!text.empty()) {
    const std::size_t length = shown_length(text);
    if (length == 0) {
      shown += escaped_byte(text.front());
    } else {
      shown += text.substr(0, length);
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return shown;
}

std::string in_quotes(std::string_view text) {
  constexpr std::size_t longest = 200;
  return fmt::format("'{}{}'", printable(text.substr(0, longest)), text.size() > longest ? "..." : "");
}

std::string backslashed(std::string_view text, std::string_view special) {
  std::string result;
  for (const char c : text) {
    if (special.contains(c)) {
      result += '\\';
    }
    result += c;
  }
  return result;
}

std::string shell_quoted(std::string_view text) {
  if (!text.empty() && std::ranges::all_of(text, is_word_character)) {
    return std::string{text};
  }
  return '\'' + join(split(text, '\''), "'\\''") + '\'';
}

}  // namespace allot
