#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "common/model/job.h"

namespace allot::lsf {

// The jobs that a name, which may have a * in it, stands for.
using NameLookup = std::function<Result<std::vector<JobId>>(const std::string& name)>;

// The expression of `bsub -w`.
Result<std::vector<Dependency>> parse_dependencies(std::string_view text, const NameLookup& jobs_named);

// Asks the cluster for the caller's own: every recent job that a pattern fits, but for a plain name those that are
// active, or else the latest. A dry run has no cluster, and gets job 0, which no cluster would accept.
Result<std::vector<JobId>> own_jobs_named(const std::string& name);

}  // namespace allot::lsf
