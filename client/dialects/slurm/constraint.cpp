#include "client/dialects/slurm/constraint.h"

#include <algorithm>

#include "client/dialects/slurm/values.h"
#include "common/model/limits.h"
#include "common/model/selector.h"
#include "common/model/try.h"
#include "common/text/scanner.h"
#include "common/text/strings.h"

namespace allot::slurm {
namespace {

// Each rule gives the selector for all nodes, and sets aside what concerns only some or ties them together.
class ConstraintParser {
 public:
  explicit ConstraintParser(std::string_view text) : text_(text), in_(text) {}

  Result<Constraint> parse() {
    constraint_.selector = TRY(expression('\0', 0));
    TRY(Selector::parse(constraint_.selector));
    return std::move(constraint_);
  }

 private:
  Result<std::string> expression(char closing, std::uint32_t depth) {
    std::string selector = TRY(term(depth));
    for (char last = 0; in_.peek() != closing;) {
      const char next = in_.next();
      if (next != '&' && next != ',' && next != '|') {
        return malformed();
      }
      in_.take({&next, 1});
      const char joint = next == '|' ? '|' : '&';
      const std::string right = TRY(term(depth));
      if (selector.empty() || right.empty()) {
        if (joint == '|') {
          return fail("in {}, node counts and brackets can only be joined with &", in_quotes(text_));
        }
        selector += right;
        continue;
      }
      if (last != 0 && last != joint) {
        selector = fmt::format("({})", selector);
      }
      selector += fmt::format(" {} {}", joint, right);
      last = joint;
    }
    in_.next();
    return selector;
  }

  Result<std::string> term(std::uint32_t depth) {
    in_.skip_blanks();
    if (depth > limits::selector_depth) {
      return fail("a constraint may nest at most {} deep", limits::selector_depth);
    }
    std::string selector = TRY(in_.take("[") ? brackets(depth + 1) : in_.take("(") ? group(depth + 1) : feature());
    if (in_.take("*")) {
      const std::uint32_t nodes = TRY(parse_positive(in_.take_while(is_digit)));
      constraint_.quotas.push_back({std::exchange(selector, ""), nodes});
    }
    in_.skip_blanks();
    return selector;
  }

  Result<std::string> group(std::uint32_t depth) {
    const std::string inner = TRY(expression(')', depth));
    return inner.empty() ? inner : "(" + inner + ")";
  }

  Result<std::string> brackets(std::uint32_t depth) {
    std::string inner = TRY(expression(']', depth));
    if (!inner.contains('|')) {
      return inner;
    }
    if (inner.contains('&') || !constraint_.one_of.empty()) {
      return fail("in {}, only one list of single features can stand between brackets", in_quotes(text_));
    }
    constraint_.one_of = words(inner, "|() ");
    return "";
  }

  Result<std::string> feature() {
    const std::string_view name = in_.take_while([](char c) { return is_word_character(c) || c == '=' || c == '!'; });
    return name.empty() ? malformed() : Result<std::string>{name};
  }

  [[nodiscard]] std::unexpected<Error> malformed() const {
    return fail({.cause = fmt::format("{} is not a constraint", in_quotes(text_)),
                 .remedy = "join features with & and |, as in 'avx512&(ib|opa)'"});
  }

  std::string_view text_;
  Scanner in_;
  Constraint constraint_;
};

}  // namespace

Result<Constraint> parse_constraint(std::string_view text) {
  if (text.size() > limits::selector_bytes) {
    return fail("a constraint may have at most {} bytes", limits::selector_bytes);
  }
  return trim(text).empty() ? Constraint{} : ConstraintParser{text}.parse();
}

std::string constraint_text(const Demand& demand) {
  Words parts;
  for (const Part& part : demand.parts) {
    std::string text = part.selector;
    std::erase(text, ' ');
    if (!part.one_feature_of.empty()) {
      text += fmt::format("{}[{}]", text.empty() ? "" : "&", join(part.one_feature_of, "|"));
    }
    if (!text.empty() && std::ranges::count(parts, text) == 0) {
      parts.push_back(std::move(text));
    }
  }
  return join(parts, "+");
}

}  // namespace allot::slurm
