#pragma once

#include <string>
#include <vector>

#include "common/protocol/link.h"

// Messages that mean something in the clusters of master.cpp and worker.cpp, with their optional members set. Each list
// also has a blank one of every kind, so that a new kind is fuzzed before anyone thinks of it.
namespace allot::fuzz {

inline constexpr Time today{std::chrono::days{20'000}};
inline constexpr Uid owner{1001};
inline constexpr RunId first_run{JobId{1}, first_attempt};

Hardware node_hardware();
// Job 1 runs on both nodes, 2 to 5 are an array, 6 is an allocation and 7 is held.
Submission first_jobs();
link::StartRun start_order(std::uint64_t task);

std::vector<api::Request> sample_requests();
std::vector<link::Up> sample_reports();
std::vector<link::Down> sample_orders();

}  // namespace allot::fuzz
