#pragma once

#include "common/model/array.h"
#include "common/model/error.h"

namespace allot {

inline Error unknown_job(const JobRef& job, bool pruned) {
  if (pruned) {
    return {.cause = fmt::format("job {} is no longer on record: it ended longer ago than the site's keep_finished",
                                 job.text()),
            .remedy = "`allot usage` still counts it",
            .fault = Fault::not_found};
  }
  return {.cause = fmt::format("there is no job {}", job.text()),
          .remedy = "`allot status --all` lists them",
          .fault = Fault::not_found};
}

}  // namespace allot
