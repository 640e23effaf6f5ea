#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "common/model/time.h"

namespace allot {

// The active tasks of one user in one queue.
struct Workload {
  std::string user;
  std::string queue;
  std::uint64_t pending = 0;
  std::uint64_t held = 0;
  std::uint64_t running = 0;
  std::optional<Time> ready_since;  // the earliest, of the jobs that are next in line
};

}  // namespace allot
