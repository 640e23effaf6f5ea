#pragma once

#include <cstddef>
#include <string_view>

namespace allot {

// ASCII only, whatever the locale.
constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
constexpr bool is_blank(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
// What features, attributes, queues and counted resources are spelt with.
constexpr bool is_word_character(char c) {
  return is_letter(c) || is_digit(c) || std::string_view{"_.-+:/@"}.contains(c);
}

// Consumes text from the left, for small hand-written parsers.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  [[nodiscard]] bool done() const { return rest_.empty(); }
  [[nodiscard]] std::string_view rest() const { return rest_; }
  // NUL at the end.
  [[nodiscard]] char peek() const { return done() ? '\0' : rest_.front(); }

  char next() {
    const char c = peek();
    rest_.remove_prefix(done() ? 0 : 1);
    return c;
  }

  bool take(std::string_view prefix) {
    const bool found = rest_.starts_with(prefix);
    rest_.remove_prefix(found ? prefix.size() : 0);
    return found;
  }

  template <class Predicate>
  std::string_view take_while(Predicate wanted) {
    std::size_t length = 0;
    while (length < rest_.size() && wanted(rest_[length])) {
      ++length;
    }
    const std::string_view taken = rest_.substr(0, length);
    rest_.remove_prefix(length);
    return taken;
  }

  void skip_blanks() { take_while(is_blank); }

 private:
  std::string_view rest_;
};

}  // namespace allot
