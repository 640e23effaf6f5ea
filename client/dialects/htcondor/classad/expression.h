#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "common/model/error.h"

// ClassAd expressions, which submit files, constraints and output formats are written in.
namespace allot::htcondor {

inline constexpr std::size_t expression_bytes = 64U << 10U;
inline constexpr int expression_nesting = 64;
// Of the tree, in which a chain of operators is as deep as it is long.
inline constexpr int expression_height = 500;

struct Undefined {
  bool operator==(const Undefined&) const = default;
};
struct Invalid {
  bool operator==(const Invalid&) const = default;
};

struct Value : std::variant<Undefined, Invalid, bool, std::int64_t, double, std::string, std::vector<Value>> {
  using variant::variant;

  template <class T>
  [[nodiscard]] const T* as() const {
    return std::get_if<T>(this);
  }
  // A boolean counts as 0 or 1, and a number as whether it is not 0.
  [[nodiscard]] std::optional<double> number() const;
  [[nodiscard]] std::optional<bool> truth() const;
  // As it is written in an expression.
  [[nodiscard]] std::string literal() const;
  // The same, but a string has no quotes.
  [[nodiscard]] std::string text() const;
};

struct Expression {
  enum class Kind { literal, attribute, operation, call, list };
  enum class Scope { any, my, target };

  Kind kind = Kind::literal;
  Value value;
  std::string name;  // of an attribute; in lower case, of a function; or an operator: "&&", "?:", "=?="
  Scope scope = Scope::any;
  std::vector<Expression> operands;
  int height = 1;

  static Result<Expression> parse(std::string_view text);

  [[nodiscard]] bool is(std::string_view operation) const { return kind == Kind::operation && name == operation; }
  // With brackets around every inner operation.
  [[nodiscard]] std::string text() const;
};

// The attribute of that name, in any case.
using Ad = std::function<std::optional<Expression>(std::string_view name)>;

// What refers to itself, or takes too much work, is Invalid.
Value evaluate(const Expression& expression, const Ad& ad);

}  // namespace allot::htcondor
