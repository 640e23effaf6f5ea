#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "common/local/cluster_directory.h"
#include "worker/core/overflow_lease.h"
#include "worker/hardware/hardware_probe.h"

namespace allot::worker {

struct Options {
  enum class Action { serve, enrol, evict, help, version };

  Action action = Action::serve;
  ClusterDirectory cluster{""};
  std::string node;
  std::string token;
  std::string cgroup;
  Role role = Role::compute;
  int ready_fd = -1;

  // Of an overflow worker:
  std::string token_file;
  std::optional<OverflowLease> lease;
};

Result<Options> parse_options(std::span<const std::string> arguments);
std::string_view usage();

}  // namespace allot::worker
