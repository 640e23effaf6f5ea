#pragma once

#include "client/dialects/dialect.h"
#include "client/dialects/htcondor/description/reader.h"

namespace allot::htcondor {

// A submit file is one cluster, and one submission. Procs that differ only in $(Process) are one array, whose indices
// are their numbers. It has no jobs if every queue statement is empty.
Result<Translation> translate(const Script& script, const Additions& additions, bool checks_files = true);

}  // namespace allot::htcondor
