#pragma once

#include <functional>

#include "client/library/client.h"

namespace allot {

using OnSubmitted = std::function<void(const api::Submitted&)>;

// Submits, prints the master's warnings, and has `announce` print the ids. If a signal or a failed write ends the
// process meanwhile, it first says on stderr what was submitted, if anything.
Result<api::Submitted> submit_and_announce(Client& client, Submission submission, const OnSubmitted& announce);

}  // namespace allot
