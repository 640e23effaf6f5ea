#pragma once

#include <optional>
#include <string>

#include "common/local/cluster_directory.h"
#include "worker/core/overflow_lease.h"
#include "worker/hardware/hardware_probe.h"

namespace allot::worker {

struct Options {
  ClusterDirectory cluster{""};
  std::string node;
  std::string token;
  std::string cgroup;
  Role role = Role::compute;

  // Of an overflow worker:
  std::string token_file;
  std::optional<OverflowLease> lease;
};

}  // namespace allot::worker
