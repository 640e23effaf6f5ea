#include "client/dialects/htcondor/classad/functions.h"

#include <dlfcn.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include <fmt/printf.h>

#include "client/output/console.h"
#include "client/regexp/regexp.h"
#include "common/model/try.h"
#include "common/system/host.h"
#include "common/text/scanner.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot::htcondor {
namespace {

using Arguments = const std::vector<Value>&;

Value whole_of(std::optional<double> real) {
  constexpr double most = 9e18;
  return real && std::abs(*real) < most ? Value{static_cast<std::int64_t>(*real)} : Value{Invalid{}};
}

std::optional<double> numeric(const Value& value) {
  if (const auto* text = value.as<std::string>()) {
    const Result<double> parsed = parse_number(*text);
    return parsed ? std::optional{*parsed} : std::nullopt;
  }
  return value.number();
}

Value arithmetic(char sign, const Value& left, const Value& right) {
  if (!left.number() || !right.number() || ((sign == '/' || sign == '%') && right.number() == 0)) {
    return Invalid{};
  }
  const double a = *left.number();
  const double b = *right.number();
  const double result = sign == '+'   ? a + b
                        : sign == '-' ? a - b
                        : sign == '*' ? a * b
                        : sign == '/' ? a / b
                                      : std::fmod(a, b);
  if (left.as<double>() != nullptr || right.as<double>() != nullptr) {
    return std::isfinite(result) ? Value{result} : Value{Invalid{}};
  }
  return whole_of(result);
}

Value comparison(std::string_view sign, const Value& left, const Value& right) {
  std::partial_ordering order = std::partial_ordering::unordered;
  if (left.as<std::string>() != nullptr && right.as<std::string>() != nullptr) {
    order = lower(left.text()) <=> lower(right.text());
  } else if (left.number() && right.number()) {
    order = *left.number() <=> *right.number();
  } else {
    return Invalid{};
  }
  if (sign == "!=") {
    return order != 0;
  }
  return order == 0 ? sign.ends_with('=') : sign.starts_with(order < 0 ? '<' : '>');
}

Value rounded(const Value& value, double (*round)(double)) {
  return numeric(value) ? whole_of(round(*numeric(value))) : Value{Invalid{}};
}

std::vector<Value> items_of(const Value& value) {
  const auto* list = value.as<std::vector<Value>>();
  return list != nullptr ? *list : std::vector{value};
}

Value extreme(std::string_view sign, const Value& list) {
  Value best;
  for (const Value& item : items_of(list)) {
    if (item.number() && (!best.number() || comparison(sign, item, best).truth() == true)) {
      best = item;
    }
  }
  return best;
}

// The first step that is enough, or else a multiple of the last.
Value quantize(Arguments in) {
  const std::vector<Value> steps = items_of(in[1]);
  const auto enough = std::ranges::find_if(steps, [&](const Value& step) { return step.number() >= in[0].number(); });
  if (enough != steps.end()) {
    return *enough;
  }
  if (steps.empty() || steps.back().number().value_or(0) == 0) {
    return Invalid{};
  }
  return arithmetic('*', whole_of(std::ceil(*in[0].number() / *steps.back().number())), steps.back());
}

Value concatenation(Arguments in) {
  std::string text;
  for (const Value& part : in) {
    text += part.text();
    if (text.size() > expression_bytes) {
      return Invalid{};
    }
  }
  return text;
}

Value substring(Arguments in) {
  const std::string text = in[0].text();
  const auto size = static_cast<double>(text.size());
  const double offset = in[1].number().value_or(0);
  const double length = in.size() > 2 ? in[2].number().value_or(0) : size;
  const double start = std::clamp(offset < 0 ? size + offset : offset, 0.0, size);
  const double end = std::clamp(length < 0 ? size + length : start + length, start, size);
  return text.substr(static_cast<std::size_t>(start), static_cast<std::size_t>(end - start));
}

auto* load_regexp() {
  void* module = ::dlopen("liballot-regexp.so", RTLD_NOW);
  if (module == nullptr) {
    warn(fmt::format("regexp() gives an error: {}", ::dlerror()));
  }
  return reinterpret_cast<decltype(&allot_regexp_matches)>(module == nullptr ? nullptr
                                                                             : ::dlsym(module, "allot_regexp_matches"));
}

Value matches(Arguments in) {
  static auto* const search = load_regexp();
  const std::string pattern = in[0].text();
  const std::string subject = in[1].text();
  if (search == nullptr || std::ssize(pattern) > longest_regexp) {
    return Invalid{};
  }
  const bool ignore_case = in.size() > 2 && lower(in[2].text()).contains('i');
  const int found = search(pattern.data(), pattern.size(), subject.data(), subject.size(), ignore_case);
  return found < 0 ? Value{Invalid{}} : Value{found == 1};
}

Value is_member(Arguments in) {
  return std::ranges::any_of(items_of(in[1]),
                             [&](const Value& item) { return comparison("==", item, in[0]).truth() == true; });
}

Value in_list(const std::string& item, const std::string& list) {
  return std::ranges::count(words(list, ", "), item) > 0;
}

Value size_of(Arguments in) {
  return in[0].as<std::string>() != nullptr ? std::ssize(in[0].text()) : std::ssize(items_of(in[0]));
}

Value power(Arguments in) {
  if (!in[0].number() || !in[1].number()) {
    return Invalid{};
  }
  const double result = std::pow(*in[0].number(), *in[1].number());
  if (!std::isfinite(result)) {
    return Invalid{};
  }
  return in[0].as<double>() == nullptr && in[1].as<double>() == nullptr && in[1].number() >= 0 ? whole_of(result)
                                                                                               : Value{result};
}

struct Function {
  std::size_t least;
  std::size_t most;
  Value (*call)(Arguments);
  bool takes_undefined = false;
};

const std::map<std::string_view, Function>& functions() {
  static const std::map<std::string_view, Function> table{
      {"isundefined", {1, 1, [](Arguments in) -> Value { return in[0].as<Undefined>() != nullptr; }, true}},
      {"iserror", {1, 1, [](Arguments in) -> Value { return in[0].as<Invalid>() != nullptr; }, true}},
      {"isstring", {1, 1, [](Arguments in) -> Value { return in[0].as<std::string>() != nullptr; }, true}},
      {"isinteger", {1, 1, [](Arguments in) -> Value { return in[0].as<std::int64_t>() != nullptr; }, true}},
      {"floor", {1, 1, [](Arguments in) { return rounded(in[0], ::floor); }}},
      {"ceiling", {1, 1, [](Arguments in) { return rounded(in[0], ::ceil); }}},
      {"round", {1, 1, [](Arguments in) { return rounded(in[0], ::nearbyint); }}},
      {"int", {1, 1, [](Arguments in) { return rounded(in[0], ::trunc); }}},
      {"real", {1, 1, [](Arguments in) { return numeric(in[0]) ? Value{*numeric(in[0])} : Value{Invalid{}}; }}},
      {"pow", {2, 2, power}},
      {"min", {1, 1, [](Arguments in) { return extreme("<", in[0]); }}},
      {"max", {1, 1, [](Arguments in) { return extreme(">", in[0]); }}},
      {"quantize", {2, 2, quantize}},
      {"member", {2, 2, is_member}},
      {"size", {1, 1, size_of}},
      {"string", {1, 1, concatenation}},
      {"strcat", {0, std::numeric_limits<std::size_t>::max(), concatenation}},
      {"substr", {2, 3, substring}},
      {"tolower", {1, 1, [](Arguments in) -> Value { return lower(in[0].text()); }}},
      {"toupper", {1, 1, [](Arguments in) -> Value { return upper(in[0].text()); }}},
      {"regexp", {2, 3, matches}},
      {"stringlistmember", {2, 2, [](Arguments in) { return in_list(in[0].text(), in[1].text()); }}},
      {"stringlistimember", {2, 2, [](Arguments in) { return in_list(lower(in[0].text()), lower(in[1].text())); }}},
      {"time", {0, 0, [](Arguments /*in*/) -> Value { return whole_seconds(wall_clock().time_since_epoch()); }}},
  };
  return table;
}

// After the %.
Result<std::string> convert(Scanner& in, const Value& value) {
  constexpr std::size_t longest_flags = 6;
  const std::string flags{in.take_while([](char c) { return is_digit(c) || std::string_view{"-+ #."}.contains(c); })};
  in.take_while([](char c) { return c == 'l'; });
  const char letter = in.next();
  const std::string specification = "%" + flags + letter;
  const Value whole = rounded(value, ::trunc);
  const bool well_formed = flags.size() <= longest_flags && std::ranges::count(flags, '.') <= 1 &&
                           flags.find_first_of("-+ #", flags.find_first_of("123456789.")) == std::string::npos;
  if (!well_formed || !std::string_view{"svVdixXoefgEG"}.contains(letter)) {
    return fail("{} is not a conversion", in_quotes(specification));
  }
  if (std::string_view{"svV"}.contains(letter)) {
    const std::string layout = flags.substr(std::min(flags.find_first_of("123456789."), flags.size()));
    return fmt::sprintf((flags.contains('-') ? "%-" : "%") + layout + "s",
                        letter == 'V' ? value.literal() : value.text());
  }
  if (whole.as<std::int64_t>() == nullptr) {
    return fail("{} is not a number", in_quotes(value.text()));
  }
  return std::string_view{"dixXo"}.contains(letter) ? fmt::sprintf(specification, *whole.as<std::int64_t>())
                                                    : fmt::sprintf(specification, *numeric(value));
}

}  // namespace

Value apply_operator(std::string_view sign, const Value& left, const Value& right) {
  if (sign == "=?=" || sign == "=!=") {
    return (left.literal() == right.literal()) == (sign == "=?=");
  }
  if (left.as<Invalid>() != nullptr || right.as<Invalid>() != nullptr) {
    return Invalid{};
  }
  if (left.as<Undefined>() != nullptr || right.as<Undefined>() != nullptr) {
    return {};
  }
  return std::string_view{"+-*/%"}.contains(sign) ? arithmetic(sign.front(), left, right)
                                                  : comparison(sign, left, right);
}

Value call_function(std::string_view name, const std::vector<Value>& arguments) {
  const auto found = functions().find(name);
  if (found == functions().end() || arguments.size() < found->second.least || arguments.size() > found->second.most) {
    return Invalid{};
  }
  for (const Value& argument : arguments) {
    if (!found->second.takes_undefined && (argument.as<Undefined>() != nullptr || argument.as<Invalid>() != nullptr)) {
      return argument;
    }
  }
  return found->second.call(arguments);
}

std::size_t work_of_call(std::string_view name, const std::vector<Value>& arguments) {
  constexpr std::size_t compiling_a_byte = 64;
  if (name != "regexp" || arguments.size() < 2) {
    return 0;
  }
  // A count in braces can make a short pattern as large as any.
  const std::string pattern = arguments[0].text();
  return (pattern.contains('{') ? longest_regexp : pattern.size()) * (compiling_a_byte + arguments[1].text().size());
}

Result<std::string> format_value(std::string_view format, const Value& value) {
  std::string text;
  bool converted = false;
  for (Scanner in{format}; !in.done();) {
    if (in.take("%%")) {
      text += '%';
    } else if (!in.take("%")) {
      text += in.take("\\n") ? '\n' : in.take("\\t") ? '\t' : in.next();
    } else if (std::exchange(converted, true)) {
      return fail("the format {} has more than one conversion", in_quotes(format));
    } else {
      text += TRY(convert(in, value));
    }
  }
  return text;
}

}  // namespace allot::htcondor
