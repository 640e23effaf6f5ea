#pragma once

#include <optional>
#include <string>

#include "client/dialects/htcondor/classad/expression.h"
#include "common/model/time.h"

// The expressions that HTCondor's daemons would evaluate later, in allot's terms.
namespace allot::htcondor {

// The text of a selector. What the job's ad does not have is taken to be the machine's.
Result<std::string> selector_of(const Expression& requirements, const Ad& job);

// The limit, if a periodic expression says no more than that the job has run for too long.
std::optional<Duration> time_limit_in(const Expression& policy, const Ad& job);

}  // namespace allot::htcondor
