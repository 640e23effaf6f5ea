#pragma once

#include <string>

#include "client/commands/import/source.h"

namespace allot::importing {

// The [hooks] table. Programs with relative paths are in `directory`, which is absolute.
Result<std::string> hooks_text(Source& source, const std::string& directory);
// Likewise [power].
Result<std::string> power_text(Source& source, const std::string& directory);

}  // namespace allot::importing
