#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "common/model/launch.h"
#include "common/model/run.h"
#include "worker/host/output_files.h"

// What a job's Launch means for its output files and notes, on whichever host they are written.
namespace allot::worker {

// None: the file is appended to.
std::optional<StaleTimes> stale_times_of(const Launch& launch, Attempt attempt, allot::Stream stream);

using ExpandPattern = std::function<Result<std::string>(const std::string& pattern, const Labels& more_values)>;
// Those at its start, or with an outcome those at its end.
std::vector<FileAppend> notes_due(const Launch& launch, const std::optional<Outcome>& outcome,
                                  const ExpandPattern& expand);

// Where a job with a directory of its own writes a stream, until that is delivered.
std::string kept_output_of(const std::string& own_directory, const Launch& launch, allot::Stream stream);

}  // namespace allot::worker
