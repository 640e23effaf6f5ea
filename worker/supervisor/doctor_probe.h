#pragma once

#include <string>

#include "common/model/error.h"

namespace allot::worker {

// Reads a diagnostics::Probe from standard input, and writes this node's answers to standard output. It leaves the
// process running as the user who asks.
Result<> answer_probe(const std::string& records_directory, const std::string& scratch_directory);

}  // namespace allot::worker
