#include "client/output/xml.h"

#include "client/output/console.h"
#include "common/text/markup.h"

namespace allot {
namespace {

std::string start_tag(std::string_view tag, const Labels& attributes) {
  std::string text = fmt::format("<{}", tag);
  for (const auto& [name, value] : attributes) {
    text += fmt::format(" {}=\"{}\"", name, markup_escaped(value));
  }
  return text + '>';
}

}  // namespace

XmlWriter::XmlWriter(std::string_view root, std::string_view indent) : indent_(indent) {
  print("<?xml version='1.0'?>");
  open(root);
}

void XmlWriter::open(std::string_view tag, const Labels& attributes) {
  print(start_tag(tag, attributes));
  open_.emplace_back(tag);
}

void XmlWriter::element(std::string_view tag, std::string_view value, const Labels& attributes) {
  print(fmt::format("{}{}</{}>", start_tag(tag, attributes), markup_escaped(value), tag));
}

void XmlWriter::record(std::string_view tag, const std::vector<std::pair<std::string, std::string>>& fields) {
  open(tag);
  for (const auto& [name, value] : fields) {
    element(name, value);
  }
  close();
}

void XmlWriter::close() {
  const std::string tag = std::move(open_.back());
  open_.pop_back();
  print(fmt::format("</{}>{}", tag, open_.empty() && indent_.empty() ? "\n" : ""));
}

void XmlWriter::print(std::string_view markup) const {
  for (std::size_t level = 0; level < open_.size(); ++level) {
    print_text(indent_);
  }
  print_text(markup);
  print_text(indent_.empty() ? "" : "\n");
}

}  // namespace allot
