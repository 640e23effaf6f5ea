#include "client/commands/import/table.h"

#include <algorithm>

#include "common/model/limits.h"
#include "common/site/toml/editor.h"
#include "common/text/lists.h"
#include "common/text/scanner.h"

namespace allot::importing {

void TomlTable::add_toml(std::string_view key, std::string_view toml) {
  settings_.push_back(fmt::format("{} = {}", key, toml));
}

void TomlTable::add_text(std::string_view key, std::string_view text) { add_toml(key, toml_string(text)); }

void TomlTable::add_list(std::string_view key, std::span<const std::string> items) {
  if (!items.empty()) {
    add_toml(key, "[" + join(items, ", ", toml_string) + "]");
  }
}

void TomlTable::add_counts(std::string_view key, const Counts& counts) {
  const auto is_bare = [](char c) { return is_letter(c) || is_digit(c) || c == '_' || c == '-'; };
  TomlTable table;
  for (const auto& [name, count] : counts) {
    table.add_toml(std::ranges::all_of(name, is_bare) ? name : toml_string(name), std::to_string(count));
  }
  if (!counts.empty()) {
    add_toml(key, table.inline_text());
  }
}

std::string TomlTable::text() const {
  if (settings_.empty()) {
    return "";
  }
  return (heading_.empty() ? "" : "\n" + heading_ + "\n") + join(settings_, "\n") + "\n";
}

std::string TomlTable::inline_text() const { return "{ " + join(settings_, ", ") + " }"; }

bool is_site_name(std::string_view name) {
  return !name.empty() && name.size() <= limits::name_bytes && std::ranges::all_of(name, is_word_character);
}

}  // namespace allot::importing
