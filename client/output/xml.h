#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/model/resources.h"

namespace allot {

// Prints XML as it comes. Values and attributes may be any bytes, and stay text.
class XmlWriter {
 public:
  // Begins one, and opens its root. With an empty `indent`, the whole document is one line.
  static XmlWriter document(std::string_view root, std::string_view indent);

  void open(std::string_view tag, const Labels& attributes = {});
  void element(std::string_view tag, std::string_view value, const Labels& attributes = {});
  // The innermost open element.
  void close();

 private:
  explicit XmlWriter(std::string_view indent) : indent_(indent) {}
  void print(std::string_view markup) const;

  std::string indent_;
  std::vector<std::string> open_;
};

}  // namespace allot
