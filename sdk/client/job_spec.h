#pragma once

#include <allot/client.h>

#include "common/model/job.h"

namespace allot {

Result<Submission> submission_of(const JobSpec& spec);

}  // namespace allot
