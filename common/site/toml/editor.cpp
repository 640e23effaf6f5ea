#include "common/site/toml/editor.h"

#include <algorithm>
#include <span>

#include "common/site/toml/document.h"
#include "common/text/lists.h"
#include "common/text/scanner.h"
#include "common/text/strings.h"

namespace allot {
namespace {

bool is_bare_key_character(char c) { return is_letter(c) || is_digit(c) || c == '_' || c == '-'; }

std::string dotted_key(std::span<const std::string> keys) {
  return join(keys, ".", [](const std::string& key) {
    return !key.empty() && std::ranges::all_of(key, is_bare_key_character) ? key : toml_string(key);
  });
}

KeyPath first_keys(const KeyPath& path, std::size_t count) {
  return {path.begin(), path.begin() + static_cast<std::ptrdiff_t>(count)};
}

}  // namespace

// Finds where things are. The TOML library has accepted the text, so nothing is checked again.
class TomlEditor::Reader {
 public:
  explicit Reader(TomlEditor& editor) : editor_(editor), in_(editor.text_) {}

  void read() {
    in_.take("\xef\xbb\xbf");
    std::size_t holder = add_holder({}, false);
    while (!in_.done()) {
      const std::size_t line = at();
      skip_spaces();
      if (in_.take("[")) {
        const bool in_array = in_.take("[");
        KeyPath path = read_key({});
        path.insert(path.begin(), in_array ? 1 : 0, "[[");  // no table that is asked for begins so
        skip_line();
        holder = add_holder(path, false);
      } else if (in_.done() || std::string_view{"#\r\n"}.contains(in_.peek())) {
        skip_line();
      } else {
        Member member = read_member(holder);
        skip_line();
        member.begin = line;
        member.end = at();
        add_member(holder, std::move(member));
      }
    }
  }

 private:
  [[nodiscard]] std::size_t at() const { return editor_.text_.size() - in_.rest().size(); }
  void skip_spaces() {
    in_.take_while([](char c) { return c == ' ' || c == '\t'; });
  }
  void skip_line() {
    in_.take_while([](char c) { return c != '\n'; });
    in_.next();
  }

  std::size_t add_holder(const KeyPath& path, bool is_inline) {
    editor_.holders_.push_back({.path = path, .is_inline = is_inline, .begin = at()});
    for (std::size_t length = 0; length <= path.size(); ++length) {
      editor_.tables_.insert(first_keys(path, length));
    }
    return editor_.defined_in_[path] = editor_.holders_.size() - 1;
  }

  void add_member(std::size_t index, Member member) {
    Holder& holder = editor_.holders_[index];
    for (std::size_t length = holder.path.size() + 1; length < member.path.size(); ++length) {
      editor_.tables_.insert(first_keys(member.path, length));
      editor_.defined_in_[first_keys(member.path, length)] = index;
    }
    if (!editor_.tables_.contains(member.path)) {
      editor_.members_[member.path] = {index, holder.members.size()};
    }
    holder.members.push_back(std::move(member));
  }

  KeyPath read_key(KeyPath path) {
    do {
      skip_spaces();
      const std::size_t begin = at();
      if (in_.peek() == '"' || in_.peek() == '\'') {
        skip_toml_string(in_);
        const Result<Setting> unquoted = parse_toml(fmt::format("{} = 0", editor_.text_.substr(begin, at() - begin)));
        path.push_back(unquoted ? unquoted->children.front().key : "");
      } else {
        path.emplace_back(in_.take_while(is_bare_key_character));
      }
      skip_spaces();
    } while (in_.take("."));
    return path;
  }

  Member read_member(std::size_t holder) {
    Member member{.begin = at()};
    member.path = read_key(editor_.holders_[holder].path);
    in_.take("=");
    skip_spaces();
    member.value_begin = at();
    if (in_.take("{")) {
      read_inline_table(member.path);
      member.value_end = at();
    } else {
      member.value_end = skip_value();
    }
    member.end = member.value_end;
    return member;
  }

  void read_inline_table(const KeyPath& path) {
    const std::size_t holder = add_holder(path, true);
    for (skip_spaces(); !in_.done() && !in_.take("}"); skip_spaces()) {
      if (!in_.take(",")) {
        add_member(holder, read_member(holder));
      }
    }
    editor_.holders_[holder].closing = at() - 1;
  }

  // Gives where it ends, without the blanks after it.
  std::size_t skip_value() {
    std::size_t end = at();
    for (int depth = 0; !in_.done() && (depth > 0 || !std::string_view{",}#\r\n"}.contains(in_.peek()));) {
      const char c = in_.peek();
      if (c == '"' || c == '\'') {
        skip_toml_string(in_);
      } else if (c == '#') {
        skip_line();
      } else {
        depth += static_cast<int>(in_.next() == '[') - static_cast<int>(c == ']');
      }
      end = is_blank(c) ? end : at();
    }
    return end;
  }

  TomlEditor& editor_;
  Scanner in_;
};

TomlEditor::TomlEditor(std::string_view text) : text_(text), line_end_(text.contains("\r\n") ? "\r\n" : "\n") {
  if (!text_.empty() && !text_.ends_with('\n')) {
    text_ += line_end_;
  }
  Reader{*this}.read();
  holders_in_text_ = holders_.size();
}

std::vector<KeyPath> TomlEditor::keys_under(const KeyPath& table) const {
  std::vector<KeyPath> keys;
  for (const auto& [path, place] : members_) {
    if (path.size() > table.size() && first_keys(path, table.size()) == table) {
      keys.push_back(path);
    }
  }
  return keys;
}

KeyPath TomlEditor::as_spelt(KeyPath path, std::size_t levels) const {
  const auto adopt = [&](const KeyPath& written, std::size_t level) {
    if (written.size() == level + 1 && equal_ignoring_case(written.back(), path[level]) &&
        first_keys(written, level) == first_keys(path, level)) {
      path[level] = written.back();
    }
  };
  for (std::size_t level = 0; level < levels; ++level) {
    std::ranges::for_each(tables_, [&](const KeyPath& table) { adopt(table, level); });
    std::ranges::for_each(members_, [&](const auto& member) { adopt(member.first, level); });
  }
  return path;
}

void TomlEditor::set(const KeyPath& path, const std::optional<std::string>& value) {
  if (const auto found = members_.find(path); found != members_.end()) {
    Member& member = holders_[found->second.first].members[found->second.second];
    member.removed = !value;
    member.new_value = value;
  } else if (value) {
    Holder& holder = holders_[holder_for(first_keys(path, path.size() - 1))];
    holder.added.push_back(fmt::format("{} = {}", dotted_key(std::span{path}.subspan(holder.path.size())), *value));
  }
}

std::size_t TomlEditor::holder_for(const KeyPath& table) {
  for (std::size_t length = table.size() + 1; length-- > 0;) {
    const auto found = defined_in_.find(first_keys(table, length));
    // Nothing can be added to an inline table from outside it.
    if (found != defined_in_.end() && (length == table.size() || holders_[found->second].is_inline)) {
      return found->second;
    }
  }
  holders_.push_back({.path = table});
  return defined_in_[table] = holders_.size() - 1;
}

void TomlEditor::splice_lines(const Holder& holder, std::vector<Splice>& splices) const {
  for (const Member& member : holder.members) {
    if (member.removed) {
      splices.push_back({member.begin, member.end, ""});
    }
  }
  const std::size_t end = holder.members.empty() ? holder.begin : holder.members.back().end;
  for (const std::string& line : holder.added) {
    splices.push_back({end, end, line + line_end_});
  }
}

void TomlEditor::splice_inline(const Holder& holder, std::vector<Splice>& splices) {
  if (holder.added.empty() && std::ranges::none_of(holder.members, &Member::removed)) {
    return;
  }
  std::size_t gap = holder.begin;
  const char* separator = " ";
  for (const Member& member : holder.members) {
    splices.push_back(member.removed ? Splice{gap, member.end, ""}
                                     : Splice{gap, member.begin, std::exchange(separator, ", ")});
    gap = member.end;
  }
  splices.push_back({gap, holder.closing, holder.added.empty() ? " " : separator + join(holder.added, ", ") + " "});
}

std::string TomlEditor::text() const {
  std::vector<Splice> splices;
  for (const Holder& holder : std::span{holders_}.first(holders_in_text_)) {
    holder.is_inline ? splice_inline(holder, splices) : splice_lines(holder, splices);
    for (const Member& member : holder.members) {
      if (member.new_value) {
        splices.push_back({member.value_begin, member.value_end, *member.new_value});
      }
    }
  }
  std::ranges::stable_sort(splices, {}, &Splice::begin);
  std::string changed;
  std::size_t copied = 0;
  for (const Splice& splice : splices) {
    changed.append(text_, copied, splice.begin - copied).append(splice.text);
    copied = splice.end;
  }
  changed.append(text_, copied);
  for (const Holder& holder : std::span{holders_}.subspan(holders_in_text_)) {
    changed += fmt::format("{1}[{2}]{0}{3}{0}", line_end_, changed.empty() ? "" : line_end_, dotted_key(holder.path),
                           join(holder.added, line_end_));
  }
  return changed;
}

std::string toml_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : backslashed(text, "\"\\")) {
    quoted += static_cast<unsigned char>(c) < ' ' || c == '\x7f' ? fmt::format("\\u{:04x}", static_cast<int>(c))
                                                                 : std::string{c};
  }
  return quoted + '"';
}

}  // namespace allot
