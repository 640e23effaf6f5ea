#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/model/resources.h"

namespace allot {

// Prints XML as it comes. Values and attributes may be any bytes, and stay text.
class XmlWriter {
 public:
  // Begins a document, and opens its root. With an empty `indent`, the whole document is one line.
  XmlWriter(std::string_view root, std::string_view indent);
  // For elements that belong so many levels deep in a document.
  XmlWriter(std::size_t depth, std::string_view indent) : indent_(indent), open_(depth) {}

  void open(std::string_view tag, const Labels& attributes = {});
  void element(std::string_view tag, std::string_view value, const Labels& attributes = {});
  // An element that holds one for each name and value.
  void record(std::string_view tag, const std::vector<std::pair<std::string, std::string>>& fields);
  // The innermost open element.
  void close();

 private:
  void print(std::string_view markup) const;

  std::string indent_;
  std::vector<std::string> open_;
};

}  // namespace allot
