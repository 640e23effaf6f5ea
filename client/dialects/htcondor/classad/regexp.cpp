#include "client/dialects/htcondor/classad/regexp.h"

#include <bitset>
#include <cstddef>
#include <cstdint>
#include <cwctype>
#include <string>
#include <utility>
#include <vector>

#include "client/dialects/htcondor/classad/expression.h"
#include "common/text/scanner.h"

namespace allot::htcondor {
namespace {

using ByteSet = std::bitset<256>;

std::size_t byte_of(char letter) { return static_cast<unsigned char>(letter); }

// "alpha" or "digit", in ASCII. Empty if there is no such class.
ByteSet named_class(const std::string& name) {
  const std::wctype_t type = std::wctype(name.c_str());
  ByteSet bytes;
  for (std::wint_t byte = 0; type != 0 && byte < 128; ++byte) {
    bytes[byte] = std::iswctype(byte, type) != 0;
  }
  return bytes;
}

// \d, \s, \w and their opposites. Any other letter is itself.
ByteSet escaped_class(char letter) {
  static const ByteSet digits = named_class("digit");
  static const ByteSet spaces = named_class("space");
  static const ByteSet word = named_class("alnum").set(byte_of('_'));
  const std::size_t at = std::string_view{"dswDSW"}.find(letter);
  if (at == std::string_view::npos) {
    return ByteSet{}.set(byte_of(letter));
  }
  const ByteSet& bytes = at % 3 == 0 ? digits : at % 3 == 1 ? spaces : word;
  return at < 3 ? bytes : ~bytes;
}

bool anchor_holds(char anchor, std::string_view subject, std::size_t at) {
  const auto is_in_word = [](char c) { return is_letter(c) || is_digit(c) || c == '_'; };
  const bool after_word = at > 0 && is_in_word(subject[at - 1]);
  const bool before_word = at < subject.size() && is_in_word(subject[at]);
  switch (anchor) {
    case '^':
      return at == 0;
    case '$':
      return at == subject.size();
    case 'b':
      return after_word != before_word;
    case 'B':
      return after_word == before_word;
    case '<':
      return !after_word && before_word;
    default:
      return after_word && !before_word;
  }
}

// Thompson's construction: all ways to match advance together, so no state is visited twice for one byte.
class Automaton {
 public:
  Automaton(std::string_view pattern, bool ignores_case) : in_(pattern), ignores_case_(ignores_case) {
    const Piece whole = alternatives(0);
    start_ = whole.first;
    goal_ = then(whole, single({})).last;
  }

  [[nodiscard]] bool is_malformed() const { return malformed_; }

  [[nodiscard]] bool finds_in(std::string_view subject) const {
    std::vector<std::size_t> visited_at(states_.size(), nowhere);
    std::vector<std::size_t> open;
    std::vector<std::size_t> advanced;
    for (std::size_t at = 0; at <= subject.size() && visited_at[goal_] == nowhere; ++at) {
      open.swap(advanced);
      open.push_back(start_);
      while (!open.empty()) {
        const std::size_t index = open.back();
        open.pop_back();
        if (index == nowhere || std::exchange(visited_at[index], at) == at) {
          continue;
        }
        const State& state = states_[index];
        if (!state.reads && (state.anchor == 0 || anchor_holds(state.anchor, subject, at))) {
          open.push_back(state.next);
          open.push_back(state.other);
        } else if (state.reads && at < subject.size() && (*state.reads)[byte_of(subject[at])]) {
          advanced.push_back(state.next);
        }
      }
    }
    return visited_at[goal_] != nowhere;
  }

 private:
  static constexpr std::size_t nowhere = SIZE_MAX;

  struct State {
    std::optional<ByteSet> reads;
    char anchor = 0;
    std::size_t next = nowhere;
    std::size_t other = nowhere;  // a second way on, if it reads nothing
  };

  // Its last state has no `next` yet.
  struct Piece {
    std::size_t first = 0;
    std::size_t last = 0;
  };

  Piece single(const State& state) {
    states_.push_back(state);
    return {states_.size() - 1, states_.size() - 1};
  }

  Piece refuse() {
    malformed_ = true;
    return single({});
  }

  Piece then(Piece left, Piece right) {
    states_[left.last].next = right.first;
    return {left.first, right.last};
  }

  Piece either(Piece left, Piece right) {
    const Piece end = single({});
    const Piece fork = single({.next = then(left, end).first, .other = then(right, end).first});
    return {fork.first, end.last};
  }

  Piece one_or_more(Piece piece) { return then(piece, single({.other = piece.first})); }

  Piece one_of(ByteSet bytes, bool negated = false) {
    for (std::size_t small = 'a', capital = 'A'; ignores_case_ && small <= 'z'; ++small, ++capital) {
      if (bytes.test(small) || bytes.test(capital)) {
        bytes.set(small).set(capital);
      }
    }
    return single({.reads = negated ? ~bytes : bytes});
  }

  Piece alternatives(int depth) {
    Piece piece = sequence(depth);
    while (in_.take("|")) {
      piece = either(piece, sequence(depth));
    }
    return piece;
  }

  Piece sequence(int depth) {
    Piece piece = single({});
    while (!in_.done() && in_.peek() != '|' && (depth == 0 || in_.peek() != ')')) {
      Piece item = atom(depth);
      for (const char sign : in_.take_while([](char c) { return c == '*' || c == '+' || c == '?'; })) {
        item = sign == '?' ? item : one_or_more(item);
        item = sign == '+' ? item : either(item, single({}));
      }
      piece = then(piece, item);
    }
    return piece;
  }

  Piece atom(int depth) {
    switch (const char letter = in_.next()) {
      case '(': {
        const Piece inner = depth < expression_nesting ? alternatives(depth + 1) : refuse();
        return in_.take(")") ? inner : refuse();
      }
      case '[':
        return bracket();
      case '\\':
        return in_.done() || is_digit(in_.peek()) ? refuse() : escape(in_.next());
      case '^':
      case '$':
        return single({.anchor = letter});
      case '.':
        return single({.reads = ~ByteSet{}});
      case '*':
      case '+':
      case '?':
      case '{':
        return refuse();
      default:
        return one_of(ByteSet{}.set(byte_of(letter)));
    }
  }

  Piece escape(char letter) {
    return std::string_view{"bB<>"}.contains(letter) ? single({.anchor = letter}) : one_of(escaped_class(letter));
  }

  // After the [. A ] that comes first is a member, as is a - that comes last.
  Piece bracket() {
    const bool negated = in_.take("^");
    ByteSet bytes;
    do {
      if (in_.done() || in_.take("[.") || in_.take("[=")) {
        return refuse();
      }
      const ByteSet more = in_.take("[:") ? class_in_bracket() : range_in_bracket();
      if (more.none()) {
        return refuse();
      }
      bytes |= more;
    } while (!in_.take("]"));
    return one_of(bytes, negated);
  }

  ByteSet class_in_bracket() {
    const std::string name{in_.take_while(is_letter)};
    return in_.take(":]") ? named_class(name) : ByteSet{};
  }

  ByteSet range_in_bracket() {
    const std::size_t least = byte_of(in_.next());
    const std::size_t most = !in_.rest().starts_with("-]") && in_.take("-") ? byte_of(in_.next()) : least;
    ByteSet bytes;
    for (std::size_t byte = least; byte <= most; ++byte) {
      bytes.set(byte);
    }
    return bytes;
  }

  Scanner in_;
  bool ignores_case_;
  bool malformed_ = false;
  std::vector<State> states_;
  std::size_t start_ = 0;
  std::size_t goal_ = 0;
};

}  // namespace

std::optional<bool> regexp_finds(std::string_view pattern, std::string_view subject, bool ignores_case) {
  constexpr std::size_t longest = 1024;
  if (pattern.size() > longest) {
    return std::nullopt;
  }
  const Automaton automaton{pattern, ignores_case};
  return automaton.is_malformed() ? std::nullopt : std::optional{automaton.finds_in(subject)};
}

}  // namespace allot::htcondor
