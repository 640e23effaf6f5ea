#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/model/demand.h"
#include "common/model/error.h"

namespace allot::slurm {

// The value of --constraint.
struct Constraint {
  // "gpu*2"
  struct Quota {
    std::string selector;
    std::uint32_t nodes = 0;

    bool operator==(const Quota&) const = default;
  };

  std::string selector;             // for every node
  std::vector<std::string> one_of;  // "[rack1|rack2]"
  std::vector<Quota> quotas;

  bool operator==(const Constraint&) const = default;
};

// Unlike in a selector, & and | bind equally, from the left.
Result<Constraint> parse_constraint(std::string_view text);
// What a job of any dialect asks of its nodes, as a constraint would say it.
std::string constraint_text(const Demand& demand);

}  // namespace allot::slurm
