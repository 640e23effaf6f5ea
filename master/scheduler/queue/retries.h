#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "common/model/run.h"
#include "common/site/site.h"

// What a retry waits for, and what more it gets.
namespace allot::scheduling {

inline constexpr Duration longest_pause = std::chrono::minutes{10};

// A job that fails at once would otherwise use up its retries before the cause could pass.
Duration pause_after(std::uint32_t failures);

struct RaisedDemand {
  Demand demand;
  std::string remark;  // "the next attempt gets 8G"
};

// Twice the memory or time that `run` ran out of, or as near to that as the site admits. None after any other ending.
std::optional<RaisedDemand> raised_for_retry(const Demand& demand, const Run& run, const Outcome& outcome,
                                             const Site& site, const std::function<bool(const Demand&)>& admits);

}  // namespace allot::scheduling
