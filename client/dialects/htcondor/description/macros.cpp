#include "client/dialects/htcondor/description/macros.h"

#include <algorithm>

#include "client/dialects/htcondor/classad/functions.h"
#include "client/dialects/htcondor/description/placeholders.h"
#include "common/model/try.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/text/scanner.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot::htcondor {
namespace {

// Work is counted in bytes written, with this much for each use of a macro.
constexpr std::size_t work_of_a_use = 32;
constexpr std::size_t most_work_for_a_value = 8 * macro_bytes;
constexpr std::size_t most_work_for_a_file = 512 * macro_bytes;

std::string full_name(std::string_view name) {
  return name.starts_with('+') ? fmt::format("MY.{}", name.substr(1)) : std::string{name};
}

// Of the bracket that closes the one just before `text`.
std::size_t closing_bracket(std::string_view text) {
  int open = 1;
  const auto* end = std::ranges::find_if(text, [&](char c) { return (open += int{c == '('} - int{c == ')'}) == 0; });
  return end == text.end() ? std::string_view::npos : static_cast<std::size_t>(end - text.begin());
}

bool is_path_function(std::string_view function) {
  return function == "BASENAME" || function == "DIRNAME" ||
         (function.starts_with('F') && function.find_first_not_of("fpduwnxbqa", 1) == std::string_view::npos);
}

bool is_computing_function(const std::string& function) {
  static const std::vector<std::string> names =
      words("INT REAL STRING EVAL SUBSTR CHOICE RANDOM_CHOICE RANDOM_INTEGER");
  return std::ranges::count(names, function) > 0;
}

// $F and its letters: p is the directory, d its last part, n the name, x the extension.
Result<std::string> path_part(std::string_view letters, std::string path) {
  if (path.size() >= 2 && path.starts_with('"') && path.ends_with('"')) {
    path = path.substr(1, path.size() - 2);
  }
  path = letters.contains('f') ? path_from(TRY(current_directory()), path) : path;
  std::string folder = path.substr(0, path.rfind('/') + 1);
  const std::string file = path.substr(folder.size());
  const std::size_t dot = std::min(file.rfind('.'), file.size());
  if (!letters.contains('p')) {
    std::size_t start = folder.size();
    for (auto parts = std::ranges::count(letters, 'd'); parts > 0 && start > 1; --parts) {
      start = folder.rfind('/', start - 2) + 1;
    }
    folder.erase(0, start);
  }
  std::string part =
      folder + (letters.contains('n') ? file.substr(0, dot) : "") + (letters.contains('x') ? file.substr(dot) : "");
  if (letters.find_first_of("pdnx") == std::string_view::npos) {
    part = path;
  } else if (letters.contains('b') && !letters.contains('n')) {
    part = part.ends_with('/') ? part.substr(0, part.size() - 1) : part.substr(part.starts_with('.') ? 1 : 0);
  }
  const std::string quote = !letters.contains('q') ? "" : letters.contains('a') ? "'" : "\"";
  return quote + part + quote;
}

Result<std::string> random_integer(const std::vector<std::string>& arguments) {
  constexpr std::int64_t most = std::int64_t{1} << 61U;
  const std::int64_t first = TRY(parse_integer(arguments[0], -most, most));
  const std::int64_t last = TRY(parse_integer(arguments.size() > 1 ? arguments[1] : "", first, most));
  const std::int64_t step = TRY(parse_integer(arguments.size() > 2 ? arguments[2] : "1", 1, most));
  return std::to_string(first + step * static_cast<std::int64_t>(random_number() % ((last - first) / step + 1)));
}

}  // namespace

bool is_macro_name(std::string_view name) {
  name.remove_prefix(name.starts_with('+') ? 1 : 0);
  return !name.empty() &&
         std::ranges::all_of(name, [](char c) { return is_letter(c) || is_digit(c) || c == '_' || c == '.'; });
}

std::string_view without_comment(std::string_view text) { return trim(text.substr(0, text.find('#'))); }

Result<> Macros::define(std::string_view name, std::string_view text, std::string origin) {
  Definition definition{.name = full_name(name), .origin = std::move(origin)};
  const std::string key = lower(definition.name);
  const auto before = definitions_.find(key);
  const std::string folded = lower(text);
  std::size_t done = 0;
  work_ = 0;
  for (std::size_t at = folded.find("$(" + key); at != std::string::npos;
       at = folded.find("$(" + key, std::max(done, at + 1))) {
    const std::string_view rest = text.substr(at + 2 + key.size());
    const std::size_t close =
        rest.starts_with(':') || rest.starts_with(')') ? closing_bracket(rest) : std::string::npos;
    TRY(count_work(rest.starts_with(':') ? std::min(close, rest.size()) : 0));
    if (close != std::string::npos) {
      definition.text += text.substr(done, at - done);
      definition.text += before != definitions_.end() ? before->second.text
                                                      : rest.substr(close > 0 ? 1 : 0, close - (close > 0 ? 1 : 0));
      done = text.size() - rest.size() + close + 1;
    }
    if (definition.text.size() > macro_bytes) {
      return fail("a macro may be at most {} bytes long", macro_bytes);
    }
  }
  definition.text += text.substr(done);
  TRY(count_work(definition.text.size()));
  definitions_[key] = std::move(definition);
  return {};
}

void Macros::predefine(std::string_view name, std::string text) {
  definitions_[lower(full_name(name))] = {.name = full_name(name), .text = std::move(text), .used = true};
}

void Macros::forget(std::string_view name) { definitions_.erase(lower(full_name(name))); }

Result<std::optional<std::string>> Macros::value_of(std::string_view name) {
  work_ = 0;
  return lookup(name, 0);
}

Result<std::string> Macros::expand(std::string_view text) {
  work_ = 0;
  return expand(text, 0);
}

Result<Value> evaluate_text(std::string_view text) {
  const Expression expression = TRY(Expression::parse(TRY(without_placeholders(std::string{text}))));
  return evaluate(expression, [](std::string_view /*name*/) { return std::optional<Expression>{}; });
}

Result<> Macros::count_work(std::size_t work) {
  work_ += work;
  total_work_ += work;
  if (work_ > most_work_for_a_value || total_work_ > most_work_for_a_file) {
    return fail("the macros expand to too much text");
  }
  return {};
}

Result<std::optional<std::string>> Macros::lookup(std::string_view name, int depth) {
  const auto found = definitions_.find(lower(full_name(name)));
  if (found == definitions_.end()) {
    return std::nullopt;
  }
  found->second.used = true;
  return expand(found->second.text, depth + 1);
}

Result<std::string> Macros::expand(std::string_view text, int depth) {
  if (depth > macro_depth) {
    return fail("macros nest more than {} deep, or refer to each other in a circle", macro_depth);
  }
  std::string result;
  for (Scanner in{text}; !in.done() && result.size() <= macro_bytes;) {
    result += in.take_while([](char c) { return c != '$'; });
    if (in.take("$$(")) {
      const std::size_t close = closing_bracket(in.rest());
      if (close == std::string_view::npos) {
        return fail("$$( has no closing bracket");
      }
      TRY(count_work(work_of_a_use + close));
      result += TRY(deferred(in.rest().substr(0, close), depth));
      in.take(in.rest().substr(0, close + 1));
      continue;
    }
    if (!in.take("$")) {
      break;
    }
    const std::string function{in.take_while([](char c) { return is_letter(c) || c == '_'; })};
    const std::size_t close = in.peek() == '(' ? closing_bracket(in.rest().substr(1)) : std::string_view::npos;
    TRY(count_work(work_of_a_use + (in.peek() == '(' ? std::min(close, in.rest().size()) : 0)));
    const auto value =
        close == std::string_view::npos ? std::nullopt : TRY(call(function, in.rest().substr(1, close), depth));
    result += value.value_or("$" + function);
    in.take(in.rest().substr(0, value ? close + 2 : 0));
  }
  if (result.size() > macro_bytes) {
    return fail("a macro may expand to at most {} bytes", macro_bytes);
  }
  TRY(count_work(result.size()));
  return result;
}

Result<std::optional<std::string>> Macros::call(const std::string& function, std::string_view body, int depth) {
  if (is_computing_function(function)) {
    return compute(function, TRY(expand(body, depth + 1)), depth);
  }
  if (!function.empty() && function != "ENV" && !is_path_function(function)) {
    return std::nullopt;
  }
  const std::size_t colon = std::min(body.find(':'), body.size());
  const std::string name = TRY(expand(body.substr(0, colon), depth + 1));
  if (!is_macro_name(name)) {
    return std::nullopt;
  }
  std::optional<std::string> value = function == "ENV" ? environment_variable(name.c_str()) : TRY(lookup(name, depth));
  if (!value || value->empty()) {
    value = TRY(expand(body.substr(std::min(colon + 1, body.size())), depth + 1));
  }
  if (!is_path_function(function)) {
    return value;
  }
  return path_part(function == "BASENAME" ? "nx" : function == "DIRNAME" ? "p" : function.substr(1), *value);
}

Result<std::string> Macros::deferred(std::string_view body, int depth) {
  const std::string text{trim(TRY(expand(body, depth + 1)))};
  if (text.starts_with('[') && text.ends_with(']')) {
    const Expression expression = TRY(Expression::parse(TRY(without_placeholders(text.substr(1, text.size() - 2)))));
    const Value process = TRY(evaluate_text(TRY(lookup("ProcId", depth)).value_or("")));
    bool needs_more = false;
    const Value value = evaluate(expression, [&](std::string_view name) {
      needs_more = needs_more || !equal_ignoring_case(name, "ProcId");
      return std::optional{Expression{.value = process}};
    });
    if (!needs_more && value.as<Undefined>() == nullptr && value.as<Invalid>() == nullptr) {
      return value.text();
    }
  }
  return fail({.cause = fmt::format("$$({}) is not supported", printable(placeholders_as_macros(text))),
               .remedy = "$$() can only compute with ProcId; a job finds the rest in the file $_CONDOR_MACHINE_AD"});
}

// The first argument is a macro's name, or else stands for itself.
Result<std::string> Macros::compute(const std::string& function, const std::string& body, int depth) {
  std::vector<std::string> arguments = function == "EVAL" ? std::vector{body} : split(body, ',');
  std::ranges::for_each(arguments, [](std::string& argument) { argument = std::string{trim(argument)}; });
  if (arguments.empty()) {
    return fail("${}() needs an argument", function);
  }
  if (function.starts_with("RANDOM")) {
    // Each proc draws its own, so they cannot share a request.
    TRY(without_placeholders(TRY(lookup("Process", depth)).value_or("")));
    return function == "RANDOM_CHOICE" ? arguments[random_number() % arguments.size()] : random_integer(arguments);
  }
  const std::string subject = TRY(without_placeholders(TRY(lookup(arguments[0], depth)).value_or(arguments[0])));
  if (function == "SUBSTR") {
    std::vector<Value> values{subject};
    for (std::size_t at = 1; at < arguments.size(); ++at) {
      values.emplace_back(TRY(parse_integer(arguments[at], INT32_MIN, INT32_MAX)));
    }
    const Value part = call_function("substr", values);
    return part.as<std::string>() != nullptr ? Result<std::string>{part.text()}
                                             : fail("write $SUBSTR(NAME,START[,LENGTH])");
  }
  const Value value = TRY(evaluate_text(subject));
  if (function == "CHOICE") {
    arguments.erase(arguments.begin());
    if (arguments.size() == 1) {
      arguments = split(TRY(lookup(arguments[0], depth)).value_or(arguments[0]), ',');
    }
    const Result<std::int64_t> index = parse_integer(value.text(), 0, std::ssize(arguments) - 1);
    return index ? Result<std::string>{trim(arguments[*index])} : fail("$CHOICE({}) has no such item", printable(body));
  }
  if (value.as<Undefined>() != nullptr || value.as<Invalid>() != nullptr) {
    return fail("${}({}) has no value", function, printable(body));
  }
  return format_value(arguments.size() > 1 ? arguments[1]
                      : function == "INT"  ? "%d"
                      : function == "REAL" ? "%.16G"
                                           : "%s",
                      value);
}

}  // namespace allot::htcondor
