#include "common/site/toml/document.h"

#include <algorithm>

// Compiled in, since loading the shared library would slow every command.
#define TOML_HEADER_ONLY 1
#define TOML_EXCEPTIONS 0
#define TOML_ENABLE_FORMATTERS 0
#define TOML_MAX_NESTED_VALUES 32
// Some of its assertions fire on malformed input, just before the code that reports it.
#define TOML_ASSERT(condition) static_assert(true)
#undef NDEBUG
#include <toml++/toml.h>

#include "common/text/scanner.h"
#include "common/text/strings.h"
#include "common/vocabulary/try.h"

namespace allot {

namespace {

constexpr int most_key_dots = 32;

void skip_toml_string(Scanner& in) {
  const bool escapes = in.peek() == '"';
  const std::string_view triple = escapes ? R"(""")" : "'''";
  const bool multiline = in.rest().starts_with(triple);
  const std::string_view quote = multiline ? triple : triple.substr(0, 1);
  in.take(quote);
  while (!in.done() && !in.take(quote) && (multiline || in.peek() != '\n')) {
    if (in.next() == '\\' && escapes) {
      in.next();
    }
  }
  if (multiline) {
    in.take_while([&](char c) { return c == quote.front(); });
  }
}

// Refuses what toml++ 3.3 handles badly. It recurses once for each dot of a key, without a limit, and some characters
// beyond ASCII reach code that it marks unreachable.
Result<> check_outside_strings(std::string_view text) {
  Scanner in{text};
  const auto line = [&] { return 1 + std::count(text.begin(), in.rest().begin(), '\n'); };
  for (int dots = 0; !in.done();) {
    const char c = in.peek();
    if (c == '"' || c == '\'') {
      skip_toml_string(in);
    } else if (c == '#') {
      in.take_while([](char later) { return later != '\n'; });
    } else if ((c & 0x80) != 0) {
      const std::string_view odd = in.take_while([](char later) { return (later & 0x80) != 0; });
      return fail({.cause = fmt::format("line {}: {} cannot stand outside quotes", line(), in_quotes(odd)),
                   .remedy = "use plain quotes (\") and plain spaces"});
    } else if (c == '.' && ++dots > most_key_dots) {
      return fail("line {}: a key may have at most {} dots", line(), most_key_dots);
    } else {
      dots = c == '\n' || c == ',' || c == '=' ? 0 : dots;
      in.next();
    }
  }
  return {};
}

Setting setting_of(const toml::node& node, std::string_view key, std::uint32_t line) {
  Setting setting{.key = std::string{key}, .line = line};
  const auto scalar = [&](Setting::Kind kind, std::string text) {
    setting.kind = kind;
    setting.text = std::move(text);
  };
  if (const auto* table = node.as_table()) {
    std::vector<std::pair<const toml::key*, const toml::node*>> entries;
    for (const auto& [name, child] : *table) {
      entries.emplace_back(&name, &child);
    }
    std::ranges::sort(entries, [](auto a, auto b) { return a.first->source().begin < b.first->source().begin; });
    for (const auto& [name, child] : entries) {
      setting.children.push_back(setting_of(*child, name->str(), name->source().begin.line));
    }
  } else if (const auto* list = node.as_array()) {
    setting.kind = Setting::Kind::list;
    for (const toml::node& item : *list) {
      setting.children.push_back(setting_of(item, key.substr(0, 64), item.source().begin.line));
    }
  } else if (const auto* text = node.as_string()) {
    scalar(Setting::Kind::text, text->get());
  } else if (const auto* integer = node.as_integer()) {
    scalar(Setting::Kind::number, std::to_string(integer->get()));
  } else if (const auto* real = node.as_floating_point()) {
    scalar(Setting::Kind::number, fmt::format("{}", real->get()));
  } else if (const auto* truth = node.as_boolean()) {
    scalar(Setting::Kind::boolean, truth->get() ? "true" : "false");
  } else if (const auto* clock = node.as_time()) {  // max_time = 12:00:00
    scalar(Setting::Kind::text, fmt::format("{}:{:02}:{:02}", (*clock)->hour, (*clock)->minute, (*clock)->second));
  } else {
    setting.kind = Setting::Kind::date;
  }
  return setting;
}

}  // namespace

Result<Setting> parse_toml(std::string_view text) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    return fail({.cause = "line 1: the file is in UTF-16", .remedy = "save it as UTF-8"});
  }
  std::string plain;
  for (int number = 0; const std::string_view line : lines_of(text)) {
    ++number;
    if (line.contains('\r')) {
      return fail({.cause = fmt::format("line {}: a carriage return stands alone", number),
                   .remedy = "save the file with LF or CRLF line ends"});
    }
    plain.append(line).push_back('\n');
  }
  TRY(check_outside_strings(plain));
  const toml::parse_result parsed = toml::parse(plain);
  if (!parsed) {
    const auto line = parsed.error().source().begin.line;
    const auto lines = lines_of(plain);
    const std::string_view culprit = line >= 1 && line <= lines.size() ? trim(lines[line - 1]) : "";
    return fail("line {}: {} is not valid TOML: {}", line, in_quotes(culprit), printable(parsed.error().description()));
  }
  return setting_of(parsed.table(), "", 1);
}

}  // namespace allot
