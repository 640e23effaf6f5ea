#include "client/dialects/htcondor/classad/expression.h"
#include "client/dialects/htcondor/classad/functions.h"
#include "common/text/lists.h"
#include "common/text/strings.h"

namespace allot::htcondor {
namespace {

class Evaluation {
 public:
  explicit Evaluation(const Ad& ad) : ad_(ad) {}

  Value of(const Expression& expression, int depth) {
    constexpr std::size_t work_of_a_step = 32;
    const auto* text = expression.value.as<std::string>();
    work_ += work_of_a_step + (text != nullptr ? text->size() : 0);
    if (depth > 2 * expression_height || work_ > most_work) {
      work_ = most_work;
      return Invalid{};
    }
    switch (expression.kind) {
      case Expression::Kind::literal:
        return expression.value;
      case Expression::Kind::attribute:
        return attribute(expression.name, depth + 1);
      case Expression::Kind::list:
        return all_of(expression.operands, depth + 1);
      case Expression::Kind::call:
        return expression.name == "ifthenelse" && expression.operands.size() == 3
                   ? choice(expression.operands, depth + 1)
                   : call(expression.name, all_of(expression.operands, depth + 1));
      case Expression::Kind::operation:
        break;
    }
    return operation(expression, depth + 1);
  }

 private:
  using Operands = const std::vector<Expression>&;

  static constexpr std::size_t most_work = 64 * expression_bytes;

  Value call(const std::string& name, const std::vector<Value>& arguments) {
    work_ += work_of_call(name, arguments);
    return work_ > most_work ? Value{Invalid{}} : call_function(name, arguments);
  }

  Value attribute(const std::string& name, int depth) {
    // Finding an attribute may mean parsing it.
    constexpr std::size_t work_of_a_lookup = 1024;
    work_ += work_of_a_lookup;
    if (const std::optional<Expression> found = ad_(name)) {
      return of(*found, depth);
    }
    return equal_ignoring_case(name, "CurrentTime") ? call_function("time", {}) : Value{};
  }

  std::vector<Value> all_of(Operands operands, int depth) {
    return transformed(operands, [&](const Expression& operand) { return of(operand, depth); });
  }

  // Undefined stays so, and anything else that is no truth is Invalid.
  static Value as_truth(const Value& value) {
    return value.truth() ? Value{*value.truth()} : value.as<Undefined>() != nullptr ? Value{} : Value{Invalid{}};
  }

  Value choice(Operands operands, int depth) {
    Value condition = of(operands[0], depth);
    if (operands.size() == 2) {
      return condition.as<Undefined>() != nullptr ? of(operands[1], depth) : condition;
    }
    return condition.truth() ? of(operands[*condition.truth() ? 1 : 2], depth) : as_truth(condition);
  }

  // One operand that is `decisive` settles it, even if the other is undefined.
  Value logic(bool decisive, Operands operands, int depth) {
    Value left = as_truth(of(operands[0], depth));
    if (left.truth() == decisive || left.as<Invalid>() != nullptr) {
      return left;
    }
    Value right = as_truth(of(operands[1], depth));
    return right.truth() == !decisive ? left : right;
  }

  Value operation(const Expression& expression, int depth) {
    if (expression.is("?:")) {
      return choice(expression.operands, depth);
    }
    if (expression.is("&&") || expression.is("||")) {
      return logic(expression.is("||"), expression.operands, depth);
    }
    const Value first = of(expression.operands.front(), depth);
    if (expression.is("!")) {
      return first.truth() ? Value{!*first.truth()} : as_truth(first);
    }
    return expression.operands.size() == 1 ? apply_operator(expression.name, std::int64_t{0}, first)
                                           : apply_operator(expression.name, first, of(expression.operands[1], depth));
  }

  const Ad& ad_;
  std::size_t work_ = 0;
};

}  // namespace

Value evaluate(const Expression& expression, const Ad& ad) { return Evaluation{ad}.of(expression, 0); }

}  // namespace allot::htcondor
