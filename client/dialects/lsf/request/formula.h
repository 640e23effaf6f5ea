#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/model/error.h"

namespace allot::lsf {

// Terms joined by &&, || and !, as both select[] and -w have them. What a term means is left to the caller.
struct Formula {
  enum class Kind { term, negation, all_of, any_of };

  Kind kind = Kind::term;
  std::string term;  // "mem>4000", "done(12)"
  std::vector<Formula> operands;
};

Result<Formula> parse_formula(std::string_view text);

// Without blanks around it, and without one pair of quotes of either kind.
std::string_view unquoted(std::string_view text);

}  // namespace allot::lsf
