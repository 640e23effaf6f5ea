#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "client/commands/doctor/facts.h"

namespace allot::doctor {

enum class Status {
  ok,
  warning,  // jobs run, though not as well as they could
  problem,
};

struct Finding {
  std::string_view check;
  Status status = Status::ok;
  std::string message;
  std::string fix;
  std::vector<std::string> hosts;  // where it is so
};

// At least one for each check but that of notices. Hosts with the same trouble share a finding. No I/O.
std::vector<Finding> diagnose(const Facts& facts);

}  // namespace allot::doctor
