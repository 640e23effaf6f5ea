#include "client/dialects/lsf/request/formula.h"

#include "common/model/limits.h"
#include "common/model/try.h"
#include "common/text/scanner.h"
#include "common/text/strings.h"

namespace allot::lsf {
namespace {

class FormulaParser {
 public:
  explicit FormulaParser(std::string_view text) : text_(text), in_(text) {}

  Result<Formula> whole() {
    Formula formula = TRY(list(Formula::Kind::any_of, 0));
    return in_.done() ? Result<Formula>{std::move(formula)} : expected("&& or ||");
  }

 private:
  bool take(std::string_view sign) {
    in_.skip_blanks();
    return in_.take(sign);
  }

  [[nodiscard]] std::unexpected<Error> expected(std::string_view what) const {
    return fail("{} needs {} {}", in_quotes(text_), what,
                in_.done() ? "at its end" : "before " + in_quotes(in_.rest()));
  }

  Result<Formula> list(Formula::Kind kind, std::uint32_t depth) {
    const bool any = kind == Formula::Kind::any_of;
    Formula formula{.kind = kind};
    do {
      formula.operands.push_back(TRY(any ? list(Formula::Kind::all_of, depth) : operand(depth)));
    } while (any ? take("||") || take("|") : take("&&") || take("&"));
    return formula.operands.size() == 1 ? std::move(formula.operands.front()) : std::move(formula);
  }

  Result<Formula> operand(std::uint32_t depth) {
    if (depth > limits::selector_depth) {
      return fail("an expression may nest at most {} deep", limits::selector_depth);
    }
    if (take("!")) {
      Formula negation{.kind = Formula::Kind::negation};
      negation.operands.push_back(TRY(operand(depth + 1)));
      return negation;
    }
    if (!take("(")) {
      return term();
    }
    Formula inner = TRY(list(Formula::Kind::any_of, depth + 1));
    return take(")") ? Result<Formula>{std::move(inner)} : expected("a closing bracket");
  }

  Result<Formula> term() {
    int open = 0;
    char quote = 0;
    const std::string_view text = trim(in_.take_while([&](char c) {
      if (quote != 0 || c == '"' || c == '\'') {
        quote = quote == 0 ? c : (c == quote ? '\0' : quote);
        return true;
      }
      const bool ends = open == 0 && (c == ')' || c == '&' || c == '|');
      open += ends ? 0 : static_cast<int>(c == '(') - static_cast<int>(c == ')');
      return !ends;
    }));
    if (text.empty() || open != 0 || quote != 0) {
      return expected(text.empty() ? "a condition" : "a closing bracket or quote");
    }
    return Formula{.term = std::string{text}};
  }

  std::string_view text_;
  Scanner in_;
};

}  // namespace

Result<Formula> parse_formula(std::string_view text) {
  if (text.size() > limits::command_bytes) {
    return fail("an expression may be at most {} bytes long", limits::command_bytes);
  }
  return FormulaParser{text}.whole();
}

std::string_view unquoted(std::string_view text) {
  text = trim(text);
  const bool quoted = text.size() >= 2 && text.front() == text.back() && (text.front() == '"' || text.front() == '\'');
  return quoted ? text.substr(1, text.size() - 2) : text;
}

}  // namespace allot::lsf
