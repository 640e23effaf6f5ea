#pragma once

#include <string>

#include "common/protocol/api.h"

namespace allot {

// The text of a site file that parses. An error names the file and its line. "-" is standard input.
Result<std::string> read_site_file(const std::string& path);

void print_site_changes(const api::SiteChanges& changes);

}  // namespace allot
