#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "master/scheduler/policy/rules.h"

// Puts into words why a request can never run.
namespace allot::scheduling {

Result<> check_counted(const std::string& name, std::int64_t amount, const Site& site);
// The nodes that the part requires must exist.
Result<> check_names(const Part& part, const Inventory& inventory);

// For a need that does not fit an empty cluster. `filters` has those of each part.
Error refusal_of(const Need& need, const std::vector<std::vector<NodeFilter>>& filters, const SiteQueue& queue,
                 const Inventory& inventory);

// What so many tasks ask of the resource that is lacking: "8 cpus", "500G of memory".
std::string amount_asked(const PartNeed& need, std::uint32_t tasks, Lack lack);

}  // namespace allot::scheduling
