#pragma once

#include <map>
#include <string_view>

namespace allot::gateway {

// What is in page/, by name.
const std::map<std::string_view, std::string_view>& page_files();

}  // namespace allot::gateway
