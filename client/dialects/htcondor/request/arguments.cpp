#include "client/dialects/htcondor/request/arguments.h"

#include "client/dialects/htcondor/description/placeholders.h"
#include "common/model/try.h"
#include "common/text/scanner.h"
#include "common/text/strings.h"

namespace allot::htcondor {
namespace {

std::unexpected<Error> misquoted(std::string_view text, std::string_view what) {
  return fail({.cause = fmt::format("{} has {}", in_quotes(placeholders_as_macros(text)), what),
               .remedy = R"(put double quotes around it all, and single ones around a word with blanks: "a 'b c'")"});
}

// Single quotes group, and a doubled quote of either kind is itself.
Result<Words> quoted_words(std::string_view text) {
  Words found;
  bool in_word = false;
  bool grouped = false;
  Scanner in{text.substr(1)};
  while (in.rest() != "\"") {
    const bool doubled = in.take("\"\"") || (grouped && in.take("''"));
    if (in.done() || (!doubled && in.peek() == '"')) {
      return misquoted(text, "a double quote that is not paired");
    }
    const char c = doubled ? text[text.size() - in.rest().size() - 1] : in.next();
    if (!grouped && is_blank(c)) {
      in_word = false;
      continue;
    }
    std::string& word = std::exchange(in_word, true) ? found.back() : found.emplace_back();
    if (c == '\'' && !doubled) {
      grouped = !grouped;
    } else {
      word += c;
    }
  }
  return grouped ? misquoted(text, "a single quote that is not closed") : Result<Words>{std::move(found)};
}

}  // namespace

Result<Words> parse_arguments(std::string_view text) {
  if (text.starts_with('"')) {
    return quoted_words(text);
  }
  if (replaced(text, "\\\"", "").contains('"')) {
    return misquoted(text, "a double quote in its middle");
  }
  return words(replaced(text, "\\\"", "\""));
}

Result<Labels> parse_environment(std::string_view text) {
  const Words assignments = text.starts_with('"') ? TRY(quoted_words(text)) : words(text, ";");
  Labels variables;
  for (const std::string& assignment : assignments) {
    const std::size_t equals = assignment.find('=');
    const std::string_view name = trim(std::string_view{assignment}.substr(0, equals));
    if (equals == std::string::npos || name.empty()) {
      return fail("{} is not of the form NAME=value", in_quotes(assignment));
    }
    variables[TRY(without_placeholders(std::string{name}))] = assignment.substr(equals + 1);
  }
  return variables;
}

}  // namespace allot::htcondor
