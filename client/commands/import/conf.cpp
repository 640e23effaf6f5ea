#include "client/commands/import/conf.h"

#include <algorithm>
#include <utility>

#include "common/model/limits.h"
#include "common/model/try.h"
#include "common/text/scanner.h"
#include "common/text/strings.h"

namespace allot::importing {
namespace {

constexpr std::size_t deepest_include = 16;
constexpr std::size_t most_files = 1000;
constexpr std::size_t most_entries = 200'000;
constexpr std::size_t longest_key = 64;

// Lines that backslashes have joined, without their comments.
struct Joined {
  std::string text;
  std::size_t first_line = 1;
  std::vector<std::size_t> starts;  // of each line in `text`

  // Whether the next line goes on with it.
  bool add(std::string_view line) {
    starts.push_back(text.size());
    std::string kept;
    for (std::size_t at = 0; at < line.size() && line[at] != '#'; ++at) {
      at += line.substr(at).starts_with("\\#") ? 1 : 0;
      kept += line[at];
    }
    kept.erase(kept.find_last_not_of(" \t") + 1);
    const bool goes_on = kept.ends_with('\\');
    text.append(kept, 0, kept.size() - (goes_on ? 1 : 0));
    return goes_on;
  }

  [[nodiscard]] std::size_t line_of(std::string_view rest) const {
    return first_line + (std::ranges::upper_bound(starts, text.size() - rest.size()) - starts.begin()) - 1;
  }
};

bool is_key_character(char c) { return is_letter(c) || is_digit(c) || c == '_' || c == '.'; }

bool starts_with_key(Scanner in) { return !in.take_while(is_key_character).empty() && in.take("="); }

Result<std::string> take_value(Scanner& in) {
  const bool spaced = !in.take_while(is_blank).empty();
  if (spaced && starts_with_key(in)) {
    return "";
  }
  if (!in.take("\"")) {
    return std::string{in.take_while([](char c) { return !is_blank(c); })};
  }
  const std::string_view quoted = in.take_while([](char c) { return c != '"'; });
  if (!in.take("\"")) {
    return fail("a quote is not closed");
  }
  return std::string{trim(quoted)};
}

Result<Entry> take_entry(Scanner& in, const std::string& place) {
  const std::string_view rest = in.rest();
  Entry entry{.key = std::string{in.take_while(is_key_character)}, .place = place};
  in.skip_blanks();
  if (entry.key.empty() || entry.key.size() > longest_key || !in.take("=")) {
    return fail("{}: {} is not KEY=VALUE", place, in_quotes(rest));
  }
  entry.value = TRY(from(entry, take_value(in)));
  return entry;
}

// Empty if the line is no Include.
std::string included_name(std::string_view line) {
  Scanner in{trim(line)};
  if (!equal_ignoring_case(in.take_while(is_key_character), "include") || in.take_while(is_blank).empty()) {
    return "";
  }
  const std::string_view name = in.rest();
  const bool quoted = name.size() > 2 && name.starts_with('"') && name.ends_with('"');
  return std::string{quoted ? name.substr(1, name.size() - 2) : name};
}

// Text from a web page has no-break spaces, and some editors end lines with CR alone.
std::string with_plain_blanks(std::string_view text) {
  std::string plain;
  for (Scanner in{text}; !in.done();) {
    if (in.take("\r\n") || in.take("\r")) {
      plain += '\n';
    } else {
      plain += in.take("\xC2\xA0") ? ' ' : in.next();
    }
  }
  return plain;
}

class ConfReader {
 public:
  ConfReader(const ReadFile& read, std::string cluster) : read_(read), cluster_(std::move(cluster)) {}

  Result<std::vector<Line>> all(const std::string& path) {
    directory_ = path.substr(0, path.rfind('/') + 1);
    TRY(parse(path, TRY(load(path))));
    return std::move(lines_);
  }

 private:
  Result<std::string> load(const std::string& path) {
    if (std::ranges::count(open_, path) > 0) {
      return fail("{} includes itself", in_quotes(path));
    }
    if (open_.size() > deepest_include || ++files_ > most_files) {
      return fail("includes may nest {} deep and come to {} files", deepest_include, most_files);
    }
    const std::string text = TRY(read_(path));
    bytes_ += text.size();
    if (bytes_ > most_conf_bytes) {
      return fail("a file and its includes may come to at most {} MB", most_conf_bytes >> 20U);
    }
    if (text.contains('\0')) {
      return fail({.cause = fmt::format("{} is not plain text", in_quotes(path)), .remedy = "save it as UTF-8"});
    }
    return with_plain_blanks(text);
  }

  Result<> parse(const std::string& path, const std::string& text) {
    open_.push_back(path);
    const std::vector<std::string_view> lines = lines_of(text);
    Joined joined;
    for (std::size_t number = 1; number <= lines.size(); ++number) {
      if (!joined.add(lines[number - 1]) || number == lines.size()) {
        const std::string name = included_name(joined.text);
        TRY(name.empty() ? add_line(path, joined) : include(name, fmt::format("{}:{}", path, joined.first_line)));
        joined = {.first_line = number + 1};
      }
    }
    open_.pop_back();
    return {};
  }

  Result<> include(std::string_view name, const std::string& place) {
    const std::string path = TRY(within(place, path_of(name)));
    return parse(path, TRY(within(place, load(path))));
  }

  // A relative name counts from the first file's directory, also in an included file.
  [[nodiscard]] Result<std::string> path_of(std::string_view name) const {
    if (name.contains("%c") && cluster_.empty()) {
      return fail("%c needs ClusterName on an earlier line");
    }
    std::string path = name.starts_with('/') ? "" : directory_;
    for (Scanner in{name}; !in.done();) {
      path += in.take("%c") ? cluster_ : std::string(1, in.next());
      if (path.size() > limits::path_bytes) {
        return fail("{} is too long for a path", in_quotes(name));
      }
    }
    return path;
  }

  Result<> add_line(const std::string& path, const Joined& joined) {
    Line line;
    Scanner in{joined.text};
    for (in.skip_blanks(); !in.done(); in.skip_blanks()) {
      if (++entries_ > most_entries) {
        return fail("{}: there may be at most {} settings", path, most_entries);
      }
      line.push_back(TRY(take_entry(in, fmt::format("{}:{}", path, joined.line_of(in.rest())))));
      if (equal_ignoring_case(line.back().key, "ClusterName")) {
        cluster_ = lower(line.back().value);
      }
    }
    if (!line.empty()) {
      lines_.push_back(std::move(line));
    }
    return {};
  }

  const ReadFile& read_;
  std::string cluster_;
  std::string directory_;
  std::vector<std::string> open_;
  std::vector<Line> lines_;
  std::size_t files_ = 0;
  std::size_t bytes_ = 0;
  std::size_t entries_ = 0;
};

}  // namespace

Result<std::vector<Line>> read_conf(const std::string& path, const ReadFile& read, std::string cluster) {
  return ConfReader{read, std::move(cluster)}.all(path);
}

}  // namespace allot::importing
