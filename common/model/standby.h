#pragma once

#include <compare>
#include <cstdint>
#include <string>

#include "common/model/time.h"

namespace allot {

// Who is the master, and whether it waits for its standby. It only rises, and is all zeros until there is a standby.
struct Term {
  std::uint64_t epoch = 0;       // rises when another master takes over
  std::uint64_t generation = 0;  // rises with each change of the other two
  bool in_sync = false;          // the standby has all that was acknowledged

  auto operator<=>(const Term&) const = default;
};

enum class CopyState { in_sync, catching_up, away };

// The standby, as the master sees it.
struct StandbyView {
  std::string host;
  std::string endpoint;  // "tcp://spare:7118"
  std::string master_endpoint;
  CopyState state = CopyState::away;
  Time since;
  Term term;
  bool automatic = false;  // etcd decides who is the master
  bool etcd_answers = false;

  bool operator==(const StandbyView&) const = default;
};

}  // namespace allot
