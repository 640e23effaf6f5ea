#pragma once

#include "master/scheduler/queue/backlog.h"

namespace allot::scheduling {

// Sorts the jobs into their lanes again, after a change to the share tree or the site's rules. It looks at every
// job, but moves only those that now have other company or another standing.
void regroup(Entries& entries, ShapeTable& shapes, Backlog& backlog);

}  // namespace allot::scheduling
