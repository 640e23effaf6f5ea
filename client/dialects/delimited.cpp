#include "client/dialects/delimited.h"

#include <algorithm>

#include <fmt/core.h>

namespace allot {

std::string delimited_field(std::string_view text, std::string_view delimiter) {
  // With "::" after it, a field that ends in ':' is split too early.
  const auto followed = [&](std::string_view field) { return std::string{field}.append(delimiter); };
  const std::string line = followed(text);
  if (delimiter.empty() || line.find(delimiter) == text.size()) {
    return std::string{text};
  }
  std::string field;
  bool escapes = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto byte = static_cast<unsigned char>(text[at]);
    const bool continues_character = (byte & 0xc0U) == 0x80U;
    escapes = (escapes && continues_character) || std::string_view{line}.substr(at).starts_with(delimiter);
    field += escapes ? fmt::format("\\x{:02x}", byte) : std::string(1, text[at]);
  }
  // The escape itself may hold the delimiter, as it does "x".
  if (followed(field).find(delimiter) != field.size()) {
    field = text;
    std::ranges::replace(field, delimiter.front(), delimiter.front() == '?' ? '_' : '?');
  }
  return field;
}

}  // namespace allot
