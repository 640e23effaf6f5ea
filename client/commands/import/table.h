#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/model/resources.h"

namespace allot::importing {

// A table of the site file, in the order in which it is filled.
class TomlTable {
 public:
  explicit TomlTable(std::string_view heading = "") : heading_(heading) {}

  // `toml` is written as it is, so it must hold none of the user's text.
  void add_toml(std::string_view key, std::string_view toml);
  void add_text(std::string_view key, std::string_view text);
  // These two leave out what is empty.
  void add_list(std::string_view key, std::span<const std::string> items);
  void add_counts(std::string_view key, const Counts& counts);

  // Nothing if it has no keys.
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::string inline_text() const;

 private:
  std::string heading_;
  std::vector<std::string> settings_;
};

// Whether it can name a feature, a queue or a resource.
bool is_site_name(std::string_view name);

}  // namespace allot::importing
