#pragma once

#include <string>
#include <string_view>

#include "common/model/error.h"
#include "common/model/launch.h"
#include "common/model/run.h"

// What follows from a Launch's Transfer.
namespace allot {

// In place of a bundle, where the submit host cannot serve files. The job's first node then stands in for that host,
// and reads the files when the job starts.
inline constexpr std::string_view through_shared_disk = "shared";

// One that is in place and names no files is only for a node that lacks the job's directory.
bool is_only_if_needed(const Transfer& transfer);
// Whether it has anything to put in the spool.
bool takes_files_at_submission(const Launch& launch);
// Whether it can do without the content at submission, as the dialects' own transfers can.
bool can_use_shared_disk(const Transfer& transfer);

Result<> validate(const Transfer& transfer);
Result<> check_fetch_pattern(std::string_view pattern);

// The outcome of a job that has not delivered everything, for this reason. With none, it stays as it is.
Outcome after_delivery(Outcome outcome, std::string_view undelivered);

}  // namespace allot
