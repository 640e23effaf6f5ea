#include "client/dialects/htcondor/description/reader.h"

#include <algorithm>
#include <vector>

#include "client/dialects/htcondor/description/placeholders.h"
#include "common/model/try.h"
#include "common/system/files.h"
#include "common/text/scanner.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot::htcondor {
namespace {

constexpr int include_depth = 10;
constexpr int most_includes = 1000;
// The release whose language this is, for `if version`.
constexpr std::string_view language_version = "23.9.6";

struct Statement {
  enum class Kind { assignment, keyword, malformed };

  std::size_t line = 0;
  Kind kind = Kind::malformed;
  std::string name;  // a keyword is in lower case
  std::string text;
};

class StatementScanner {
 public:
  explicit StatementScanner(std::string_view text) : lines_(lines_of(text)) {}

  std::optional<Statement> next() {
    while (at_ < lines_.size() && (trim(lines_[at_]).empty() || trim(lines_[at_]).starts_with('#'))) {
      ++at_;
    }
    if (at_ == lines_.size()) {
      return std::nullopt;
    }
    Statement statement{.line = at_ + 1};
    const std::string line = continued_line();
    Scanner in{line};
    statement.name = in.take_while([](char c) { return !is_blank(c) && !std::string_view{"=@:("}.contains(c); });
    in.skip_blanks();
    if (is_macro_name(statement.name) && (in.peek() == '=' || in.rest().starts_with("@="))) {
      const bool is_block = in.take("@");
      statement.text = trim(in.rest().substr(1));
      if (!is_block || take_block(statement.text)) {
        statement.kind = Statement::Kind::assignment;
      }
      return statement;
    }
    static const Words keywords = words("queue if elif else endif include error warning");
    statement.name = lower(statement.name);
    statement.kind = std::ranges::count(keywords, statement.name) > 0 ? Statement::Kind::keyword : statement.kind;
    statement.text = statement.kind == Statement::Kind::keyword ? in.rest() : line;
    for (bool open = statement.name == "queue" && opens_item_list(statement.text); open && at_ < lines_.size(); ++at_) {
      statement.text.append("\n").append(lines_[at_]);
      open = !trim(lines_[at_]).starts_with(')');
    }
    return statement;
  }

 private:
  std::string continued_line() {
    std::string line{trim(lines_[at_++])};
    while (line.ends_with('\\') && at_ < lines_.size()) {
      if (const std::string_view more = trim(lines_[at_++]); !more.starts_with('#')) {
        line.pop_back();
        line += more;
      }
    }
    // No-break spaces come with text pasted from a web page.
    return std::string{trim(replaced(line, "\xc2\xa0", " "))};
  }

  // Replaces the tag of "name @=TAG" with the lines before "@TAG".
  bool take_block(std::string& text) {
    Words block;
    for (; at_ < lines_.size(); ++at_) {
      if (trim(lines_[at_]) == "@" + text) {
        text = join(block, "\n");
        ++at_;
        return true;
      }
      block.emplace_back(lines_[at_]);
    }
    return false;
  }

  std::vector<std::string_view> lines_;
  std::size_t at_ = 0;
};

class DescriptionReader {
 public:
  DescriptionReader(const Additions& additions, Macros& macros, Words& warnings, const QueueHandler& on_queue)
      : additions_(additions), macros_(macros), warnings_(warnings), on_queue_(on_queue) {}

  Result<> read_all(const Script& script) {
    TRY(define_all(additions_.before));
    TRY(read(script.name, script.text, 0));
    if (additions_.queue) {
      if (has_queued_) {
        return fail("-queue cannot be used, since {} has a queue statement", script.name);
      }
      return queue(*additions_.queue, "-queue");
    }
    if (!has_queued_) {
      return fail({.cause = fmt::format("{} has no queue statement", script.name), .remedy = "end it with `queue`"});
    }
    if (!first_since_queue_.empty()) {
      warnings_.push_back(first_since_queue_ + ": lines after the last queue statement have no effect");
    }
    return {};
  }

 private:
  // An if, and which of its branches is being read.
  struct Branch {
    bool active = false;
    bool taken = false;
    bool in_else = false;
  };

  Result<> read(const std::string& name, std::string_view text, int depth) {
    if (has_placeholders(text) || text.contains('\0')) {
      return fail("{} has control characters in it", name);
    }
    std::vector<Branch> branches;
    StatementScanner scanner{text};
    while (const std::optional<Statement> statement = scanner.next()) {
      const std::string origin = fmt::format("{}:{}", name, statement->line);
      const bool is_keyword = statement->kind == Statement::Kind::keyword;
      const bool branching = is_keyword && (statement->name.ends_with("if") || statement->name == "else");
      if (!branching && !branches.empty() && !branches.back().active) {
        continue;
      }
      if (is_keyword && statement->name == "queue") {
        TRY(queue(statement->text, origin));
      } else {
        TRY(within(origin, branching ? branch(*statement, branches) : execute(*statement, origin, depth)));
      }
    }
    return branches.empty() ? Result<>{} : fail("{}: an if has no endif", name);
  }

  Result<> define_all(const Words& lines) {
    for (const std::string& line : lines) {
      const std::optional<Statement> statement = StatementScanner{line}.next();
      if (!statement || statement->kind != Statement::Kind::assignment || has_placeholders(line)) {
        return fail("{} is not of the form key = value", in_quotes(line));
      }
      TRY(macros_.define(statement->name, statement->text, "the command line"));
    }
    return {};
  }

  Result<> execute(const Statement& statement, const std::string& origin, int depth) {
    if (statement.kind == Statement::Kind::assignment) {
      first_since_queue_ = first_since_queue_.empty() ? origin : first_since_queue_;
      return macros_.define(statement.name, statement.text, origin);
    }
    const std::size_t colon = statement.text.find(':');
    if (statement.kind == Statement::Kind::malformed || colon == std::string::npos) {
      return fail("{} is neither key = value nor a queue statement", in_quotes(statement.text));
    }
    const std::string subject{trim(TRY(macros_.expand(statement.text.substr(colon + 1))))};
    if (statement.name == "warning") {
      warnings_.push_back(fmt::format("{}: {}", origin, subject));
      return {};
    }
    if (statement.name == "error") {
      return fail("{}", subject);
    }
    const std::string manner = lower(trim(statement.text.substr(0, colon)));
    if (depth == include_depth || ++includes_ > most_includes) {
      return fail("files may be included {} deep, and {} times in all", include_depth, most_includes);
    }
    if (manner == "ifexist" && !path_exists(subject)) {
      return {};
    }
    return read(subject, TRY(read_source(manner == "command" ? subject + "|" : subject)), depth + 1);
  }

  Result<> branch(const Statement& statement, std::vector<Branch>& branches) {
    if (statement.name == "if") {
      branches.push_back({.taken = !branches.empty() && !branches.back().active});
    } else if (branches.empty() || (branches.back().in_else && statement.name != "endif")) {
      return fail("this {} belongs to no if", statement.name);
    }
    if (statement.name == "endif") {
      branches.pop_back();
      return {};
    }
    Branch& current = branches.back();
    const bool else_if = statement.name == "else" && lower(statement.text).starts_with("if ");
    current.in_else = statement.name == "else" && !else_if;
    current.active = !current.taken && (current.in_else || TRY(holds(statement.text.substr(else_if ? 3 : 0))));
    current.taken = current.taken || current.active;
    return {};
  }

  Result<bool> holds(std::string_view condition) {
    const std::string expanded = TRY(macros_.expand(without_comment(condition)));
    Scanner in{trim(expanded)};
    const bool negated = in.take("!");
    in.skip_blanks();
    const std::string_view test = in.rest();
    const std::string word = lower(in.take_while(is_letter));
    const std::string_view rest = trim(in.rest());
    if (word == "defined") {
      // `defined $(x)` asks whether x is not empty.
      return negated != (condition.contains("$(") ? !rest.empty() : !TRY(macros_.value_of(rest)).value_or("").empty());
    }
    if (const Result<bool> plain = parse_boolean(test.empty() ? "false" : test)) {
      return negated != *plain;
    }
    std::string expression = expanded;
    if (word == "version") {
      const std::size_t digits = std::min(rest.find_first_of("0123456789"), rest.size());
      expression = fmt::format("{}({} {} 0)", negated ? "!" : "",
                               compare_versions(language_version, rest.substr(digits)), rest.substr(0, digits));
    }
    const std::optional<bool> truth = TRY(evaluate_text(expression)).truth();
    return truth ? Result<bool>{*truth} : fail("{} is neither true nor false", in_quotes(expanded));
  }

  Result<> queue(const std::string& text, const std::string& origin) {
    TRY(define_all(additions_.appended));
    has_queued_ = true;
    first_since_queue_.clear();
    // Items on later lines are expanded where they are used, so they may refer to $(Process).
    const std::size_t line_end = std::min(text.find('\n'), text.size());
    const Result<std::string> first_line = macros_.expand(text.substr(0, line_end));
    const Result<QueueStatement> statement =
        first_line ? parse_queue(placeholders_as_macros(*first_line) + text.substr(line_end))
                   : fail(first_line.error());
    if (!statement) {
      return fail(statement.error().within(
          fmt::format("{}: queue {}", origin, printable(text.substr(0, std::min<std::size_t>(line_end, 80))))));
    }
    return on_queue_(*statement, origin);
  }

  const Additions& additions_;
  Macros& macros_;
  Words& warnings_;
  const QueueHandler& on_queue_;
  bool has_queued_ = false;
  int includes_ = 0;
  std::string first_since_queue_;
};

}  // namespace

Result<> read_description(const Script& script, const Additions& additions, Macros& macros, Words& warnings,
                          const QueueHandler& on_queue) {
  return DescriptionReader{additions, macros, warnings, on_queue}.read_all(script);
}

bool is_submit_description(const Script& script) {
  StatementScanner scanner{script.text};
  for (bool first = true; const std::optional<Statement> statement = scanner.next(); first = false) {
    if (statement->kind == Statement::Kind::malformed) {
      return false;
    }
    if (statement->kind == Statement::Kind::keyword && statement->name == "queue") {
      return !first;
    }
  }
  return false;
}

}  // namespace allot::htcondor
