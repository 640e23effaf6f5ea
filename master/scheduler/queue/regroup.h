#pragma once

#include "master/scheduler/queue/backlog.h"

namespace allot::scheduling {

// Sorts the jobs into their groups again, after a change to the share tree or the site's rules. It looks at every
// job, but moves only those that now have another leaf or another eligibility.
void regroup(ActiveJobs& entries, ShapeTable& shapes, Backlog& backlog);

}  // namespace allot::scheduling
