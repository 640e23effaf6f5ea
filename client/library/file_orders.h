#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/model/job.h"
#include "common/model/run.h"

// What a client asks of allot-stream, which does all its work on files.
namespace allot {

struct PackOrder {
  std::string cluster_directory;
  std::string bundle;
  std::vector<JobRequest> jobs;  // all those of the submission
  bool check_only = false;
};

struct FetchOrder {
  std::string cluster_directory;
  Job job;
  Run run;
  std::vector<std::string> patterns;  // none: what the job named
  std::string into;                   // empty: the directory of submission
};

struct FileAnswer {
  std::optional<Error> error;
  std::vector<std::string> warnings;
};

}  // namespace allot
