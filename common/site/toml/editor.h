#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace allot {

// "fairshare", "shares", "physics/amy"
using KeyPath = std::vector<std::string>;

// Changes values in valid TOML, and leaves every other byte as it is. Tables in arrays are out of its reach.
class TomlEditor {
 public:
  explicit TomlEditor(std::string_view text);

  // The keys with values at any depth under a table, as the text spells them.
  [[nodiscard]] std::vector<KeyPath> keys_under(const KeyPath& table) const;
  [[nodiscard]] bool has_table(const KeyPath& table) const { return tables_.contains(table); }
  // `path` with its first `levels` keys in the letter case that the text has for them, where it has them.
  [[nodiscard]] KeyPath as_spelt(KeyPath path, std::size_t levels) const;

  // `value` is TOML, and none removes the key. Change each key once at most.
  void set(const KeyPath& path, const std::optional<std::string>& value);
  [[nodiscard]] std::string text() const;

 private:
  struct Member {
    KeyPath path;
    std::size_t begin = 0;  // of its line, or in an inline table of its key
    std::size_t value_begin = 0;
    std::size_t value_end = 0;
    std::size_t end = 0;  // past its line, or in an inline table its value
    bool removed = false;
    std::optional<std::string> new_value;
  };

  // The top of the file, a [table] or an inline table.
  struct Holder {
    KeyPath path;
    bool is_inline = false;
    std::size_t begin = 0;  // past its header line or its brace
    std::size_t closing = 0;
    std::vector<Member> members;
    std::vector<std::string> added;  // "key = value"
  };

  struct Splice {
    std::size_t begin = 0;
    std::size_t end = 0;
    std::string text;
  };

  class Reader;

  std::size_t holder_for(const KeyPath& table);
  void splice_lines(const Holder& holder, std::vector<Splice>& splices) const;
  static void splice_inline(const Holder& holder, std::vector<Splice>& splices);

  std::string text_;
  std::string line_end_;
  std::vector<Holder> holders_;
  std::size_t holders_in_text_ = 0;
  std::map<KeyPath, std::pair<std::size_t, std::size_t>> members_;  // their holders, and places there
  std::map<KeyPath, std::size_t> defined_in_;                       // the holder to which a table's keys are added
  std::set<KeyPath> tables_;                                        // also those that are only implied
};

// In quotes.
std::string toml_string(std::string_view text);

}  // namespace allot
