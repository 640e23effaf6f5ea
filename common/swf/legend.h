#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "common/model/demand.h"
#include "common/model/error.h"

namespace allot {

struct SwfUser {
  std::string name;
  std::vector<std::string> groups;
};

struct SwfRequest {
  std::string account;
  Demand demand;  // without its time limit, which has a field

  auto operator<=>(const SwfRequest&) const = default;
};

// The Standard Workload Format has only numbers. In the traces that we write, comments say who each user number is,
// and what the jobs with each application number asked for. Other programs pass over them.
//
//   ; allot-user: 1 name=amy groups=amy,physics
//   ; allot-request: 2 queues=gpu part cpus=4 memory=16G gpus=0.5
struct SwfLegend {
  std::map<std::int64_t, SwfUser> users;
  std::map<std::int64_t, SwfRequest> requests;

  static std::string line_for(std::uint64_t number, const SwfUser& user);
  static std::string line_for(std::uint64_t number, const SwfRequest& request);
  // Takes what follows the semicolon. Any other comment is ignored.
  Result<> read(std::string_view comment);
};

}  // namespace allot
