#include "common/text/markup.h"

#include <fmt/core.h>

#include "common/text/scanner.h"
#include "common/text/strings.h"

namespace allot {

std::string markup_escaped(std::string_view text) {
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

}  // namespace allot
