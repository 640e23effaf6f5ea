#include "client/dialects/htcondor/description/queue.h"

#include <fcntl.h>
#include <glob.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <set>
#include <span>

#include "client/dialects/htcondor/description/macros.h"
#include "client/dialects/htcondor/description/placeholders.h"
#include "common/model/limits.h"
#include "common/model/try.h"
#include "common/system/files.h"
#include "common/system/process.h"
#include "common/text/scanner.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot::htcondor {
namespace {

using Texts = std::vector<std::string>;
constexpr std::string_view item_separators = ", \t\r\n";

struct QueueParts {
  std::string_view head;
  std::string keyword;
  std::string_view list;
};

QueueParts parts_of(std::string_view text) {
  const auto is_word = [](char c) { return is_letter(c) || is_digit(c) || c == '_' || c == '.'; };
  for (Scanner in{text}; !in.done() && in.peek() != '#'; in.next()) {
    const std::size_t start = text.size() - in.rest().size();
    if (std::string word = lower(in.take_while(is_word)); word == "in" || word == "from" || word == "matching") {
      return {trim(text.substr(0, start)), std::move(word), trim(in.rest())};
    }
  }
  return {without_comment(text)};
}

// The variables are the names at its end, and the count is what comes before them.
Result<> read_head(std::string_view head, bool has_list, QueueStatement& statement) {
  while (has_list && !head.empty()) {
    const std::string_view last = head.substr(head.find_last_of(item_separators) + 1);
    if (!is_macro_name(last) || is_digit(last.front())) {
      break;
    }
    statement.variables.emplace_back(last);
    head.remove_suffix(last.size());
    head = head.substr(0, head.find_last_not_of(item_separators) + 1);
  }
  std::ranges::reverse(statement.variables);
  if (has_list && statement.variables.empty()) {
    statement.variables = {"Item"};
  }
  if (!head.empty()) {
    const std::optional<double> count = TRY(evaluate_text(head)).number();
    if (!count || *count < 0 || *count > limits::array_tasks) {
      return fail("{} is not a count from 0 to {}", in_quotes(head), limits::array_tasks);
    }
    statement.count = static_cast<std::uint32_t>(*count);
  }
  return {};
}

// Takes a leading "[START:END:STEP]" off the list.
std::optional<std::string_view> take_slice(std::string_view& list) {
  const std::size_t close = list.find(']');
  if (!list.starts_with('[') || close == std::string_view::npos ||
      list.find_first_not_of("-0123456789: ", 1) != close || !list.substr(0, close).contains(':')) {
    return std::nullopt;
  }
  const std::string_view slice = list.substr(1, close - 1);
  list = trim(list.substr(close + 1));
  return slice;
}

Result<std::vector<std::size_t>> sliced_indices(std::string_view slice, std::int64_t size) {
  std::array<std::int64_t, 3> bounds{0, size, 1};
  const Texts fields = split(slice, ':');
  for (std::size_t at = 0; at < fields.size(); ++at) {
    if (at == bounds.size()) {
      return fail("a slice is [START:END:STEP]");
    }
    if (!trim(fields[at]).empty()) {
      bounds.at(at) = TRY(parse_integer(fields[at], at == 2 ? 1 : INT32_MIN, INT32_MAX));
    }
  }
  const auto place = [&](std::int64_t bound) {
    return std::clamp<std::int64_t>(bound < 0 ? size + bound : bound, 0, size);
  };
  std::vector<std::size_t> indices;
  for (std::int64_t at = place(bounds[0]); at < place(bounds[1]); at += bounds[2]) {
    indices.push_back(at);
  }
  return indices;
}

// Between brackets, a blank line is an item. In a file it is not.
Texts rows_in(std::string_view text, bool keep_blank) {
  Texts rows;
  for (const std::string_view line : lines_of(text)) {
    if (const std::string_view row = trim(line); row.empty() ? keep_blank : !row.starts_with('#')) {
      rows.emplace_back(row);
    }
  }
  return rows;
}

Result<Texts> bracketed_rows(std::string_view list) {
  const std::size_t close = list.rfind(')');
  if (close == std::string_view::npos || !without_comment(list.substr(close + 1)).empty()) {
    return fail("the list of items does not end with a closing bracket");
  }
  list = list.substr(1, close - 1);
  if (const std::size_t first_end = list.find('\n');
      first_end != list.npos && trim(list.substr(0, first_end)).empty()) {
    list.remove_prefix(first_end + 1);
  }
  return rows_in(list.substr(0, list.find_last_not_of(" \t") + 1), true);
}

// `kind` is "files", "dirs" or empty.
Texts matches_of(const Texts& globs, std::string_view kind) {
  Texts paths;
  std::set<std::string> seen;
  for (const std::string& pattern : globs) {
    glob_t found{};
    const std::unique_ptr<glob_t, void (*)(glob_t*)> owner{&found, ::globfree};
    ::glob(pattern.c_str(), GLOB_MARK, nullptr, &found);
    for (const std::string_view path : std::span{found.gl_pathv, found.gl_pathc}) {
      const bool is_folder = path.ends_with('/');
      if (kind != (is_folder ? "files" : "dirs") && seen.emplace(path).second) {
        paths.emplace_back(path.substr(0, path.size() - (is_folder ? 1 : 0)));
      }
    }
  }
  return paths;
}

// The last variable gets the rest of the row.
Texts values_in(std::string_view row, std::size_t count) {
  Texts values;
  Scanner in{row};
  while (values.size() + 1 < count) {
    values.emplace_back(in.take_while([](char c) { return !item_separators.contains(c); }));
    in.skip_blanks();
    in.take(",");
    in.skip_blanks();
  }
  values.emplace_back(in.rest());
  return values;
}

Result<std::string> output_of(const std::string& command) {
  Pipe pipe = TRY(make_pipe());
  Process process =
      TRY(Process::start({.arguments = {"/bin/sh", "-c", command}, .descriptors = {-1, pipe.write.get(), 2}}));
  pipe.write.reset();
  std::string output = TRY(read_all(pipe.read.get(), "the output of " + in_quotes(command), limits::script_bytes));
  if (const int status = process.wait(); status != 0) {
    return fail("{} exited with {}", in_quotes(command), status);
  }
  return output;
}

}  // namespace

bool opens_item_list(std::string_view line) {
  const std::string_view list = parts_of(line).list;
  return !list.ends_with('|') && std::ranges::count(list, '(') > std::ranges::count(list, ')');
}

Result<std::string> read_source(std::string_view source) {
  const std::string name =
      TRY(without_placeholders(std::string{trim(source.substr(0, source.size() - (source.ends_with('|') ? 1 : 0)))}));
  std::string text = TRY(source.ends_with('|') ? output_of(name)
                         : name == "-"         ? read_all(STDIN_FILENO, "standard input", limits::script_bytes)
                                               : read_file(name, limits::script_bytes));
  if (has_placeholders(text) || text.contains('\0')) {
    return fail("{} is not text", in_quotes(name));
  }
  return text;
}

Result<QueueStatement> parse_queue(std::string_view text) {
  auto [head, keyword, list] = parts_of(text);
  QueueStatement statement;
  TRY(read_head(head, !keyword.empty(), statement));
  if (keyword.empty()) {
    statement.items.emplace_back();
    return statement;
  }
  std::string kind = lower(list.substr(0, list.find_first_of(" \t([")));
  if (keyword != "matching" || (kind != "files" && kind != "dirs" && kind != "any")) {
    kind.clear();
  }
  list = trim(list.substr(kind.size()));
  const std::string_view slice = take_slice(list).value_or("");
  if (list.empty()) {
    return fail("nothing follows '{}'", keyword);
  }
  Texts rows = list.starts_with('(') ? TRY(bracketed_rows(list))
               : keyword == "from"   ? rows_in(TRY(read_source(list)), false)
                                     : Texts{std::string{list}};
  if (keyword != "from") {
    rows = words(join(rows, "\n"), item_separators);
    rows = keyword == "matching" ? matches_of(rows, kind) : std::move(rows);
  }
  const std::vector<std::size_t> indices = TRY(sliced_indices(slice, std::ssize(rows)));
  constexpr std::size_t most_variables = 256;
  if (indices.size() > limits::jobs_per_submission || statement.variables.size() > most_variables) {
    return fail("a list may have at most {} items and {} variables", limits::jobs_per_submission, most_variables);
  }
  for (const std::size_t index : indices) {
    statement.items.push_back({index, values_in(rows[index], statement.variables.size())});
  }
  return statement;
}

}  // namespace allot::htcondor
