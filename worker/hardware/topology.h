#pragma once

#include <string>
#include <vector>

#include "worker/core/machine.h"

namespace allot::worker {

struct Topology {
  Hardware hardware;  // its cpus, memory and their layout
  std::vector<Cpu> cpus;
};

// This host, within the cpuset and the affinity that we were started with.
Result<Topology> discover_topology();
// From one of hwloc's synthetic descriptions: "pack:2 core:4 pu:2".
Result<Topology> synthetic_topology(const std::string& description);
std::string synthetic_description(const Hardware& declared);

// "0-3,8"
CpuSet parse_cpu_list(const std::string& list);

}  // namespace allot::worker
