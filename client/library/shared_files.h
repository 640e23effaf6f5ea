#pragma once

#include <string>

#include "common/model/job.h"

namespace allot {

// Where several tasks of a submission have one output file, makes them append, and notes what the file holds now so
// that the first to start removes just that. Client::submit calls it.
void share_output_files(Submission& submission);

// Whether this process reads its standard input from that regular file.
bool is_standard_input(const std::string& path);

}  // namespace allot
