#pragma once

#include <string>

namespace allot {

// The name of a User or of a JobRequest.
struct TitleName {
  std::string name;
};

struct TitleOfJob {
  TitleName owner;
  std::string submit_host;
  TitleName request;
};

// The bytes of a StoredJob, read only as far as its name and its owner's.
struct JobTitle {
  TitleOfJob job;

  [[nodiscard]] std::string& name() { return job.request.name; }
  [[nodiscard]] std::string& user() { return job.owner.name; }
};

}  // namespace allot
