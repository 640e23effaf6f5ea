#include "client/output/xml.h"

#include "client/output/console.h"
#include "common/text/scanner.h"
#include "common/text/strings.h"

namespace allot {
namespace {

std::string xml_escaped(std::string_view text) {
  const std::string shown = printable(text);
  std::string escaped;
  for (Scanner in{shown}; !in.done();) {
    if (in.take("\xef\xbf\xbe") || in.take("\xef\xbf\xbf")) {  // valid UTF-8, but no characters to XML
      escaped += "&#xfffd;";
    } else if (const char letter = in.next(); std::string_view{"<>&'\""}.contains(letter)) {
      escaped += fmt::format("&#{};", static_cast<int>(letter));
    } else {
      escaped += letter;
    }
  }
  return escaped;
}

std::string start_tag(std::string_view tag, const Labels& attributes) {
  std::string text = fmt::format("<{}", tag);
  for (const auto& [name, value] : attributes) {
    text += fmt::format(" {}=\"{}\"", name, xml_escaped(value));
  }
  return text + '>';
}

}  // namespace

XmlWriter XmlWriter::document(std::string_view root, std::string_view indent) {
  XmlWriter xml{indent};
  xml.print("<?xml version='1.0'?>");
  xml.open(root);
  return xml;
}

void XmlWriter::open(std::string_view tag, const Labels& attributes) {
  print(start_tag(tag, attributes));
  open_.emplace_back(tag);
}

void XmlWriter::element(std::string_view tag, std::string_view value, const Labels& attributes) {
  print(fmt::format("{}{}</{}>", start_tag(tag, attributes), xml_escaped(value), tag));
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
