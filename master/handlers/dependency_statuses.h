#pragma once

#include <span>
#include <vector>

#include "master/handlers/call.h"

namespace allot {

// What has become of the jobs that one job's dependencies name. It reads no more of an array than they need.
class DependencyStatuses {
 public:
  // Costs nothing for the same dependencies as last time.
  Result<> read(const Call& call, const std::vector<Dependency>& dependencies);
  [[nodiscard]] std::span<const DependencyStatus> all() const { return all_; }

 private:
  std::vector<Condition> conditions_;
  std::vector<DependencyStatus> all_;
};

}  // namespace allot
