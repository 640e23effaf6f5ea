#pragma once

#include <string>
#include <vector>

#include "client/commands/import/source.h"

namespace allot::importing {

// A printable line for each setting that was not carried over in full, in the files' order, and then the summaries.
std::vector<std::string> report_on(const Source& source, bool with_hardware);

}  // namespace allot::importing
