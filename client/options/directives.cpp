#include "client/options/directives.h"

#include <algorithm>
#include <iterator>
#include <optional>

#include "common/model/try.h"
#include "common/text/strings.h"

namespace allot {
namespace {

constexpr std::size_t most_warnings = 5;
constexpr std::string_view no_break_space = "\xc2\xa0";  // comes with text pasted from a web page

std::size_t blank_length(std::string_view text) {
  if (text.starts_with(no_break_space)) {
    return no_break_space.size();
  }
  return text.starts_with(' ') || text.starts_with('\t') || text.starts_with('\r') ? 1 : 0;
}

std::string_view after_blanks(std::string_view text) {
  while (const std::size_t blank = blank_length(text)) {
    text.remove_prefix(blank);
  }
  return text;
}

struct DirectiveLine {
  std::size_t number = 0;
  std::string text;              // after the prefix
  std::string_view why_ignored;  // empty: it counts

  [[nodiscard]] bool begins_with_option() const { return after_blanks(text).starts_with('-'); }
};

std::optional<DirectiveLine> as_directive(std::string_view line, const DirectiveRules& rules, bool after_command) {
  const std::string_view bare = after_blanks(line);
  if (!equal_ignoring_case(bare.substr(0, rules.prefix.size()), rules.prefix)) {
    return std::nullopt;
  }
  const std::string_view text = bare.substr(rules.prefix.size());
  if (!text.empty() && !text.starts_with('-') && blank_length(text) == 0) {
    return std::nullopt;
  }
  DirectiveLine directive{.text = std::string{text}};
  if (!bare.starts_with(rules.prefix)) {
    directive.why_ignored = "it is not in capitals";
  } else if (after_command && !rules.in_whole_file) {
    directive.why_ignored = "it comes after the first command";
  } else if (bare.size() < line.size() && !rules.may_be_indented) {
    directive.why_ignored = "it is indented";
  }
  return directive;
}

// REGISTRY#IMAGE, cut at the mark, would name another image.
bool ends_in_image(const Words& found) {
  return found.back().starts_with("--container-image=") || (found.size() > 1 && found.end()[-2] == "--container-image");
}

std::vector<DirectiveLine> directive_lines(const Script& script, const DirectiveRules& rules) {
  std::vector<DirectiveLine> found;
  if (rules.prefix.empty()) {
    return found;
  }
  const std::vector<std::string_view> lines = lines_of(script.text);
  bool after_command = false;
  for (std::size_t at = 0; at < lines.size() && !lines[at].contains('\0'); ++at) {
    std::optional<DirectiveLine> directive = as_directive(lines[at], rules, after_command);
    if (!directive) {
      const std::string_view bare = after_blanks(lines[at]);
      after_command = after_command || (!bare.empty() && !bare.starts_with('#'));
      continue;
    }
    directive->number = at + 1;
    while (rules.continues_lines && directive->text.ends_with('\\') && at + 1 < lines.size()) {
      directive->text.pop_back();
      const std::string_view next = lines[++at];
      directive->text += next.starts_with(rules.prefix) ? next.substr(rules.prefix.size()) : next;
    }
    found.push_back(std::move(*directive));
  }
  return found;
}

Error stray_word(const Directive& directive, const DirectiveRules& rules, const std::string& word) {
  const bool typographic = word.starts_with("–") || word.starts_with("—") || word.starts_with("−");
  return {.cause = fmt::format("{}: '{}' is not an option, in the directive '{} {}'", directive.origin, word,
                               rules.prefix, join(directive.words, " ")),
          .remedy = typographic ? "it begins with a typographic dash, so type it again"
                                : "quote a value that has blanks, and begin a comment with #",
          .fault = Fault::usage};
}

}  // namespace

Result<Words> split_directive(std::string_view text, Comments comments) {
  Words found;
  bool in_word = false;
  char quote = 0;
  const auto word = [&]() -> std::string& {
    return std::exchange(in_word, true) ? found.back() : found.emplace_back();
  };
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '\\' && quote != '\'' && at + 1 < text.size() && std::string_view{"\"'\\# "}.contains(text[at + 1])) {
      word() += text[++at];
    } else if (quote != 0 && letter == quote) {
      quote = 0;
    } else if (quote == 0 && (letter == '"' || letter == '\'')) {
      quote = letter;
      word();
    } else if (quote == 0 && letter == '#' && (!in_word || (comments == Comments::anywhere && !ends_in_image(found)))) {
      break;
    } else if (const std::size_t blank = quote == 0 ? blank_length(text.substr(at)) : 0) {
      in_word = false;
      at += blank - 1;
    } else {
      word() += letter;
    }
  }
  if (quote != 0) {
    return fail({.cause = fmt::format("the quote {} is not closed in: {}", quote, trim(text)), .fault = Fault::usage});
  }
  return found;
}

Result<std::vector<Directive>> scan_directives(const Script& script, const DirectiveRules& rules, Words& warnings) {
  std::vector<Directive> directives;
  std::size_t ignored = 0;
  for (const DirectiveLine& line : directive_lines(script, rules)) {
    std::string origin = fmt::format("{}:{}", script.name, line.number);
    if (line.why_ignored.empty()) {
      Words split = TRY(within(origin, split_directive(line.text, rules.comments)));
      directives.push_back({.origin = std::move(origin), .words = std::move(split)});
    } else if (line.begins_with_option() && ++ignored <= most_warnings) {
      warnings.push_back(
          fmt::format("{}: '{} {}' is ignored, because {}", origin, rules.prefix, trim(line.text), line.why_ignored));
    }
  }
  if (ignored > most_warnings) {
    warnings.push_back(fmt::format("{}: {} more like these", script.name, ignored - most_warnings));
  }
  return directives;
}

Result<std::vector<Given>> read_directives(const Script& script, const DirectiveRules& rules, const Options& options,
                                           Style style, Words& warnings) {
  std::vector<Given> given;
  const std::vector<Directive> directives = TRY(scan_directives(script, rules, warnings));
  for (const Directive& directive : directives) {
    if (directive.words.size() == 1 &&
        std::ranges::count(words(rules.separators), lower(directive.words.front())) > 0) {
      given.push_back({.origin = directive.origin});
      continue;
    }
    CommandLine line = TRY(parse_command_line(options, {.style = style}, directive.words, directive.origin));
    if (!line.operands.empty()) {
      return fail(stray_word(directive, rules, line.operands.front()));
    }
    std::ranges::move(line.given, std::back_inserter(given));
  }
  return given;
}

std::size_t count_directives(const Script& script, const DirectiveRules& rules) {
  if (!script.text.contains(rules.prefix)) {
    return 0;
  }
  return static_cast<std::size_t>(std::ranges::count_if(directive_lines(script, rules), [](const DirectiveLine& line) {
    return line.why_ignored.empty() && line.begins_with_option();
  }));
}

}  // namespace allot
