#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "common/model/standby.h"

// What a master or a standby asks of etcd, through allot-etcd. A cluster has two things there: a key with its term,
// which changes only by a swap, and a lease that its master renews. The lease only says when a takeover is worth
// trying.
namespace allot::etcd {

// The shortest that etcd grants, with its usual election timeout.
inline constexpr std::chrono::seconds lease_time{2};
// No answer comes later, although a swap may yet take effect.
inline constexpr std::chrono::seconds longest_call{4};

// Without a swap it adds nothing to etcd's history, which so needs no compacting.
struct Call {
  std::uint64_t id = 0;
  std::string member;   // its URL
  std::string cluster;  // in hex digits
  bool holds_lease = false;
  std::optional<Term> desired;   // none: no swap
  std::optional<Term> expected;  // none: there is no key
};

struct Answer {
  std::uint64_t id = 0;
  std::string failure;       // not empty: the rest is not known
  std::optional<Term> term;  // after the call
  bool leased = false;       // for a second more, at least
};

}  // namespace allot::etcd
