#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "client/dialects/htcondor/classad/expression.h"

namespace allot::htcondor {

// Arithmetic and comparison.
Value apply_operator(std::string_view sign, const Value& left, const Value& right);
// `name` is in lower case. An unknown function is Invalid.
Value call_function(std::string_view name, const std::vector<Value>& arguments);
// What that would take beyond reading its arguments, in bytes read.
std::size_t work_of_call(std::string_view name, const std::vector<Value>& arguments);

// By a printf format with at most one conversion, which may also be %v for the text or %V for the literal.
Result<std::string> format_value(std::string_view format, const Value& value);

}  // namespace allot::htcondor
