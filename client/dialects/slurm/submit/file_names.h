#pragma once

#include <string>
#include <string_view>

#include "common/model/error.h"

namespace allot::slurm {

// The value of --open-mode.
Result<bool> parse_appends(std::string_view mode);

enum class Writer { batch_script, step };

// "%x-%j.out" as a pattern.
Result<std::string> file_pattern(std::string_view name, Writer writer, bool in_array);

}  // namespace allot::slurm
