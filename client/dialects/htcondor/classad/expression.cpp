#include "client/dialects/htcondor/classad/expression.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "common/model/overloaded.h"
#include "common/model/try.h"
#include "common/text/lists.h"
#include "common/text/scanner.h"
#include "common/text/strings.h"

namespace allot::htcondor {
namespace {

struct Infix {
  std::string_view sign;
  int binding;
};

// A sign comes before any that it begins with.
constexpr auto infixes = std::to_array<Infix>({{"||", 1},
                                               {"&&", 2},
                                               {"=?=", 3},
                                               {"=!=", 3},
                                               {"==", 3},
                                               {"!=", 3},
                                               {"<=", 4},
                                               {">=", 4},
                                               {"<", 4},
                                               {">", 4},
                                               {"+", 5},
                                               {"-", 5},
                                               {"*", 6},
                                               {"/", 6},
                                               {"%", 6}});

bool is_name_character(char c) { return is_letter(c) || is_digit(c) || c == '_'; }

class ExpressionParser {
 public:
  explicit ExpressionParser(std::string_view text) : text_(text), in_(text) {}

  Result<Expression> whole() {
    Expression expression = TRY(conditional(0));
    return in_.done() ? Result<Expression>{std::move(expression)} : expected("an operator");
  }

 private:
  using Kind = Expression::Kind;

  bool take(std::string_view sign) {
    in_.skip_blanks();
    return in_.take(sign);
  }

  [[nodiscard]] std::unexpected<Error> expected(std::string_view what) const {
    return fail("the expression {} needs {} {}", in_quotes(text_), what,
                in_.done() ? "at its end" : "before " + in_quotes(in_.rest()));
  }

  static Result<> add_operand(Expression& parent, Expression child) {
    parent.height = std::max(parent.height, child.height + 1);
    parent.operands.push_back(std::move(child));
    if (parent.height > expression_height) {
      return fail("an expression may chain at most {} operators", expression_height);
    }
    return {};
  }

  Result<Expression> conditional(int depth) {
    Expression condition = TRY(binary(1, depth));
    if (!take("?")) {
      return condition;
    }
    Expression choice{.kind = Kind::operation, .name = "?:"};
    TRY(add_operand(choice, std::move(condition)));
    if (!take(":")) {
      TRY(add_operand(choice, TRY(conditional(depth + 1))));
      if (!take(":")) {
        return expected("a colon");
      }
    }
    TRY(add_operand(choice, TRY(conditional(depth + 1))));
    return choice;
  }

  std::optional<Infix> take_infix(int least_binding) {
    in_.skip_blanks();
    Scanner after = in_;
    const std::string word = lower(after.take_while(is_name_character));
    const std::string_view spelt = word == "is" ? "=?=" : word == "isnt" ? "=!=" : in_.rest();
    const auto* infix = std::ranges::find_if(infixes, [&](const Infix& each) { return spelt.starts_with(each.sign); });
    if (infix == infixes.end() || infix->binding < least_binding) {
      return std::nullopt;
    }
    in_ = after;
    in_.take(word.empty() ? infix->sign : "");
    return *infix;
  }

  Result<Expression> binary(int least_binding, int depth) {
    Expression left = TRY(unary(depth));
    while (const std::optional<Infix> infix = take_infix(least_binding)) {
      Expression operation{.kind = Kind::operation, .name = std::string{infix->sign}};
      TRY(add_operand(operation, std::move(left)));
      TRY(add_operand(operation, TRY(binary(infix->binding + 1, depth))));
      left = std::move(operation);
    }
    return left;
  }

  Result<Expression> unary(int depth) {
    if (depth > expression_nesting) {
      return fail("an expression may nest at most {} deep", expression_nesting);
    }
    for (const char* sign : {"!", "-", "+"}) {
      if (take(sign)) {
        Expression operation{.kind = Kind::operation, .name = sign};
        TRY(add_operand(operation, TRY(unary(depth + 1))));
        return operation;
      }
    }
    if (take("(")) {
      Expression inner = TRY(conditional(depth + 1));
      return take(")") ? Result<Expression>{std::move(inner)} : expected("a closing bracket");
    }
    if (take("{")) {
      return items({.kind = Kind::list}, "}", depth);
    }
    if (take("\"")) {
      return string();
    }
    return is_digit(in_.peek()) || in_.peek() == '.' ? number() : named(depth);
  }

  Result<Expression> items(Expression parent, std::string_view closing, int depth) {
    while (!take(closing)) {
      if (!parent.operands.empty() && !take(",")) {
        return expected(closing);
      }
      TRY(add_operand(parent, TRY(conditional(depth + 1))));
    }
    return parent;
  }

  Result<Expression> string() {
    std::string content;
    while (!in_.take("\"")) {
      if (in_.done()) {
        return expected("a closing quote");
      }
      content += in_.take("\\\"") ? '"' : in_.take("\\\\") ? '\\' : in_.next();
    }
    return Expression{.value = std::move(content)};
  }

  Result<Expression> number() {
    const std::string_view rest = in_.rest();
    std::int64_t whole = 0;
    double real = 0;
    const auto as_whole = std::from_chars(rest.begin(), rest.end(), whole);
    const auto as_real = std::from_chars(rest.begin(), rest.end(), real);
    if (as_real.ec != std::errc{}) {
      return expected("a number");
    }
    in_.take({rest.begin(), as_real.ptr});
    return Expression{.value = as_whole.ec == std::errc{} && as_whole.ptr == as_real.ptr ? Value{whole} : Value{real}};
  }

  Result<Expression> named(int depth) {
    const std::string_view name = in_.take_while(is_name_character);
    const std::string word = lower(name);
    if (word == "true" || word == "false") {
      return Expression{.value = word == "true"};
    }
    if (word == "undefined" || word == "error") {
      return Expression{.value = word == "error" ? Value{Invalid{}} : Value{}};
    }
    if (!name.empty() && take("(")) {
      return items({.kind = Kind::call, .name = word}, ")", depth);
    }
    Expression attribute{.kind = Kind::attribute, .name = std::string{name}};
    if ((word == "my" || word == "target" || word == "other") && in_.take(".")) {
      attribute.scope = word == "my" ? Expression::Scope::my : Expression::Scope::target;
      attribute.name = in_.take_while(is_name_character);
    }
    // There are no nested ads, so a.b is an attribute that nothing defines. It is mostly text that lacks its quotes.
    while (!attribute.name.empty() && in_.take(".")) {
      const std::string_view inner = in_.take_while(is_name_character);
      attribute.name = inner.empty() ? "" : fmt::format("{}.{}", attribute.name, inner);
    }
    return attribute.name.empty() ? expected("a value") : Result<Expression>{std::move(attribute)};
  }

  std::string_view text_;
  Scanner in_;
};

}  // namespace

std::optional<double> Value::number() const {
  if (const auto* whole = as<std::int64_t>()) {
    return static_cast<double>(*whole);
  }
  if (const auto* real = as<double>()) {
    return *real;
  }
  return as<bool>() != nullptr ? std::optional{*as<bool>() ? 1.0 : 0.0} : std::nullopt;
}

std::optional<bool> Value::truth() const { return number() ? std::optional{*number() != 0} : std::nullopt; }

std::string Value::literal() const {
  const auto of_list = [](const std::vector<Value>& list) { return "{ " + join(list, ",", &Value::literal) + " }"; };
  const auto of_real = [](double real) {
    const std::string digits = fmt::format("{}", real);
    return digits.find_first_not_of("-0123456789") == std::string::npos ? digits + ".0" : digits;
  };
  return std::visit(
      Overloaded{[](Undefined) -> std::string { return "undefined"; }, [](Invalid) -> std::string { return "error"; },
                 [](bool truth) -> std::string { return truth ? "true" : "false"; },
                 [](std::int64_t whole) { return std::to_string(whole); },
                 [](const std::string& string) { return '"' + backslashed(string, "\"\\") + '"'; }, of_real, of_list},
      static_cast<const variant&>(*this));
}

std::string Value::text() const { return as<std::string>() != nullptr ? *as<std::string>() : literal(); }

Result<Expression> Expression::parse(std::string_view text) {
  if (text.size() > expression_bytes) {
    return fail("an expression may be at most {} bytes long", expression_bytes);
  }
  return ExpressionParser{text}.whole();
}

std::string Expression::text() const {
  const std::vector<std::string> parts = transformed(operands, [&](const Expression& operand) {
    return kind == Kind::operation && operand.kind == Kind::operation ? "(" + operand.text() + ")" : operand.text();
  });
  switch (kind) {
    case Kind::literal:
      return value.literal();
    case Kind::attribute:
      return (scope == Scope::my ? "MY." : scope == Scope::target ? "TARGET." : "") + name;
    case Kind::call:
      return fmt::format("{}({})", name, join(parts, ","));
    case Kind::list:
      return "{ " + join(parts, ",") + " }";
    case Kind::operation:
      break;
  }
  return parts.size() == 1   ? name + parts[0]
         : parts.size() == 2 ? fmt::format("{} {} {}", parts[0], name, parts[1])
                             : fmt::format("{} ? {} : {}", parts[0], parts[1], parts[2]);
}

}  // namespace allot::htcondor
