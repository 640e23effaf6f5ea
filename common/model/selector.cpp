#include "common/model/selector.h"

#include <algorithm>
#include <array>
#include <utility>

#include "common/model/limits.h"
#include "common/model/try.h"
#include "common/text/host_list.h"
#include "common/text/lists.h"
#include "common/text/scanner.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot {

namespace {

// Longer signs come first, and each comparison's usual sign before its other one.
constexpr std::array<std::pair<std::string_view, Comparison>, 7> comparison_signs{{
    {"==", Comparison::equal},
    {"!=", Comparison::not_equal},
    {"<=", Comparison::less_or_equal},
    {">=", Comparison::greater_or_equal},
    {"<", Comparison::less},
    {">", Comparison::greater},
    {"=", Comparison::equal},
}};

bool is_bare_value_character(char c) { return is_word_character(c) || c == '*' || c == '?'; }

class SelectorParser {
 public:
  explicit SelectorParser(std::string_view text) : text_(text), in_(text) {}

  Result<Selector> whole() {
    Selector selector = TRY(list(Selector::Kind::any_of, 0));
    if (!in_.done()) {
      return expected("& or |");
    }
    return selector;
  }

 private:
  bool take(std::string_view sign) {
    in_.skip_blanks();
    return in_.take(sign);
  }

  [[nodiscard]] std::unexpected<Error> expected(std::string_view what) const {
    return fail({.cause = fmt::format("the selector {} needs {} {}", in_quotes(text_), what,
                                      in_.done() ? "at its end" : "before " + in_quotes(in_.rest())),
                 .remedy = "write, for example, 'avx2 & (memory>=64G | !gpu)'"});
  }

  Result<Selector> list(Selector::Kind kind, std::uint32_t depth) {
    const bool any = kind == Selector::Kind::any_of;
    Selector selector{.kind = kind};
    do {
      selector.operands.push_back(TRY(any ? list(Selector::Kind::all_of, depth) : operand(depth)));
    } while (any ? take("||") || take("|") : take("&&") || take("&"));
    return selector.operands.size() == 1 ? std::move(selector.operands.front()) : std::move(selector);
  }

  Result<Selector> operand(std::uint32_t depth) {
    if (depth > limits::selector_depth) {
      return fail("a selector may nest at most {} deep", limits::selector_depth);
    }
    if (take("!")) {
      Selector negation{.kind = Selector::Kind::negation};
      negation.operands.push_back(TRY(take("(") ? bracketed(depth + 1) : operand(depth + 1)));
      return negation;
    }
    return take("(") ? bracketed(depth + 1) : condition();
  }

  Result<Selector> bracketed(std::uint32_t depth) {
    Selector inner = TRY(list(Selector::Kind::any_of, depth));
    if (!take(")")) {
      return expected("a closing bracket");
    }
    return inner;
  }

  Result<Selector> condition() {
    Selector selector{.kind = Selector::Kind::feature, .name = std::string{in_.take_while(is_word_character)}};
    if (selector.name.empty()) {
      return expected("a feature or a comparison");
    }
    if (!in_.done() && in_.peek() == '[') {
      return hosts(std::move(selector.name));
    }
    for (const auto& [sign, comparison] : comparison_signs) {
      if (take(sign)) {
        selector.kind = Selector::Kind::comparison;
        selector.comparison = comparison;
        selector.value = TRY(value());
        if (!in_.done() && in_.peek() == '[' && comparison <= Comparison::not_equal && lower(selector.name) == "name") {
          Selector listed = TRY(hosts(std::move(selector.value)));
          return comparison == Comparison::equal ? listed
                                                 : Selector{.kind = Selector::Kind::negation, .operands = {listed}};
        }
        break;
      }
    }
    return selector;
  }

  // The rest of "gpu[1-3]", which stands for the names that it lists.
  Result<Selector> hosts(std::string list) {
    while (in_.take("[")) {
      list += fmt::format("[{}]", in_.take_while([](char c) { return c != ']'; }));
      if (!in_.take("]")) {
        return expected("a closing bracket");
      }
      list += in_.take_while(is_word_character);
    }
    Selector any{.kind = Selector::Kind::any_of};
    for (std::string& name : TRY(expand_hosts(list))) {
      constexpr std::size_t bytes_around_a_name = std::string_view{"name==\"\" | "}.size();
      if (listed_bytes_ += name.size() + bytes_around_a_name; text_.size() + listed_bytes_ > limits::selector_bytes) {
        return fail("the selector lists too many nodes; give them a feature");
      }
      any.operands.push_back({.kind = Selector::Kind::comparison,
                              .name = "name",
                              .comparison = Comparison::equal,
                              .value = std::move(name)});
    }
    return any.operands.size() == 1 ? std::move(any.operands.front()) : std::move(any);
  }

  Result<std::string> value() {
    if (!take("\"")) {
      const std::string_view bare = in_.take_while(is_bare_value_character);
      return bare.empty() ? Result<std::string>{expected("a value")} : std::string{bare};
    }
    std::string content;
    while (!in_.take("\"")) {
      in_.take("\\");
      if (in_.done() || in_.peek() == '\0') {
        return expected("a closing quote");
      }
      content += in_.next();
    }
    return content;
  }

  std::string_view text_;
  Scanner in_;
  std::size_t listed_bytes_ = 0;  // that its host lists would take if they were written out
};

int order_of_values(const Comparand& a, const Comparand& b) {
  const auto order = [](auto x, auto y) { return x < y ? -1 : static_cast<int>(x > y); };
  if (a.number && b.number) {
    return order(*a.number, *b.number);
  }
  return a.bytes && b.bytes ? order(*a.bytes, *b.bytes) : compare_versions(a.text, b.text);
}

bool comparison_holds(const Selector& selector, const Labels& attributes) {
  const auto found = std::ranges::find_if(
      attributes, [&](const auto& attribute) { return equal_ignoring_case(attribute.first, selector.name); });
  if (found == attributes.end()) {
    return selector.comparison == Comparison::not_equal;
  }
  return Comparand{found->second}.satisfies(selector.comparison, Comparand{selector.value});
}

void collect_names(const Selector& selector, Selector::Kind kind, std::vector<std::string>& names) {
  if (selector.kind == kind) {
    names.push_back(selector.name);
  }
  for (const Selector& operand : selector.operands) {
    collect_names(operand, kind, names);
  }
}

std::vector<std::string> names_in(const Selector& selector, Selector::Kind kind) {
  std::vector<std::string> names;
  collect_names(selector, kind, names);
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

std::string value_text(std::string_view value) {
  if (!value.empty() && std::ranges::all_of(value, is_bare_value_character)) {
    return std::string{value};
  }
  return '"' + backslashed(value, "\"\\") + '"';
}

bool needs_brackets(const Selector& operand, Selector::Kind parent) {
  using enum Selector::Kind;
  if (parent == negation) {
    return operand.kind != feature && operand.kind != negation;
  }
  return operand.kind == any_of || operand.kind == parent;
}

}  // namespace

Comparand::Comparand(std::string_view spelt) : text(lower(spelt)) {
  // Most words are names, and putting into words why one is no number costs more than all the rest.
  if (text.empty() || is_letter(text.front())) {
    return;
  }
  if (const auto parsed = parse_number(spelt)) {
    number = *parsed;
  }
  if (const auto parsed = parse_bytes(spelt, SizeUnit::megabytes)) {
    bytes = *parsed;
  }
}

bool Comparand::satisfies(Comparison comparison, const Comparand& asked) const {
  const int order = order_of_values(*this, asked);
  switch (comparison) {
    case Comparison::equal:
    case Comparison::not_equal:
      return (order == 0 || glob_matches(asked.text, text)) == (comparison == Comparison::equal);
    case Comparison::less:
      return order < 0;
    case Comparison::less_or_equal:
      return order <= 0;
    case Comparison::greater:
      return order > 0;
    case Comparison::greater_or_equal:
      return order >= 0;
  }
  std::unreachable();
}

Result<Selector> Selector::parse(std::string_view text) {
  if (text.size() > limits::selector_bytes) {
    return fail("a selector may be at most {} bytes long", limits::selector_bytes);
  }
  text = trim(text);
  return text.empty() ? Selector{} : SelectorParser{text}.whole();
}

bool Selector::matches(const Traits& node) const {
  const auto holds = [&](const Selector& operand) { return operand.matches(node); };
  switch (kind) {
    case Kind::anything:
      return true;
    case Kind::feature:
      return std::ranges::any_of(node.features, [&](const auto& has) { return equal_ignoring_case(has, name); });
    case Kind::comparison:
      return comparison_holds(*this, node.attributes);
    case Kind::negation:
      return std::ranges::none_of(operands, holds);
    case Kind::all_of:
      return std::ranges::all_of(operands, holds);
    case Kind::any_of:
      return std::ranges::any_of(operands, holds);
  }
  std::unreachable();
}

std::vector<Selector> Selector::conjuncts() const {
  if (kind != Kind::all_of && kind != Kind::anything) {
    return {*this};
  }
  std::vector<Selector> all;
  for (const Selector& operand : operands) {
    std::ranges::move(operand.conjuncts(), std::back_inserter(all));
  }
  return all;
}

std::vector<std::string> Selector::feature_names() const { return names_in(*this, Kind::feature); }

std::vector<std::string> Selector::attribute_names() const { return names_in(*this, Kind::comparison); }

std::string Selector::text() const {
  if (kind == Kind::anything || kind == Kind::feature) {
    return name;
  }
  if (kind == Kind::comparison) {
    const auto* sign = std::ranges::find(comparison_signs, comparison, [](const auto& entry) { return entry.second; });
    return fmt::format("{}{}{}", name, sign->first, value_text(value));
  }
  const auto texts = transformed(operands, [&](const Selector& operand) {
    return needs_brackets(operand, kind) ? '(' + operand.text() + ')' : operand.text();
  });
  return (kind == Kind::negation ? "!" : "") + join(texts, kind == Kind::all_of ? " & " : " | ");
}

std::string both_selectors(std::string_view a, std::string_view b) {
  a = trim(a);
  b = trim(b);
  if (a.empty() || b.empty()) {
    return std::string{a.empty() ? b : a};
  }
  const auto tight = [](std::string_view text) {
    const auto parsed = Selector::parse(text);
    return parsed && parsed->kind == Selector::Kind::any_of ? '(' + parsed->text() + ')' : std::string{text};
  };
  return tight(a) + " & " + tight(b);
}

}  // namespace allot
