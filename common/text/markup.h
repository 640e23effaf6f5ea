#pragma once

#include <string>
#include <string_view>

namespace allot {

// Any bytes as text for XML or HTML, in an element or a quoted attribute. Controls show as printable() shows them.
std::string markup_escaped(std::string_view text);

}  // namespace allot
