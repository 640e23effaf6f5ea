#pragma once

#include <optional>
#include <string>

#include "master/scheduler/scheduler.h"

// What an [[overflow]] entry of the site file means for each of its workers.
namespace allot {

// "big-1" to "big-N".
std::vector<std::string> worker_names(const SiteOverflow& entry);
const SiteOverflow* find_overflow(const Site& site, const std::string& name);

// Adds to a worker's offer what its entry says of it.
void apply_terms(const SiteOverflow& entry, ProvidedNode worker, NodeOffer& offer);
// Likewise for one that has joined, and whose outer job `ends` then. Its entry may have left the site file since.
void apply_terms(const Site& site, const std::string& entry_name, std::optional<Time> ends, NodeOffer& offer);

}  // namespace allot
