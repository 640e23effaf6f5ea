#pragma once

#include <optional>

#include "stream/files/messages.h"
#include "stream/files/run_names.h"
#include "stream/files/whole_file.h"

namespace allot::stream {

// Opens the file for a result that a node announces, or for a folder makes it and gives none. It refuses any name that
// the job did not ask for, or that leads elsewhere.
Result<std::optional<WholeFile>> begin_result(RunNames& names, const PutResult& result);

}  // namespace allot::stream
