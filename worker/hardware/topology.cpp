#include "worker/hardware/topology.h"

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <set>

#include <hwloc.h>

#include "common/model/try.h"
#include "common/system/fd.h"
#include "common/text/strings.h"

namespace allot::worker {
namespace {

using Hwloc = std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)>;

Result<Hwloc> start_hwloc() {
  hwloc_topology_t topology = nullptr;
  if (hwloc_topology_init(&topology) != 0) {
    return fail_errno("start", "hwloc");
  }
  return Hwloc{topology, hwloc_topology_destroy};
}

std::uint32_t index_around(hwloc_topology_t topology, hwloc_obj_t thread, hwloc_obj_type_t type,
                           std::uint32_t otherwise) {
  const auto* object = hwloc_get_next_obj_covering_cpuset_by_type(topology, thread->cpuset, type, nullptr);
  return object != nullptr ? object->logical_index : otherwise;
}

std::uint32_t distinct(const std::vector<Cpu>& cpus, std::uint32_t Cpu::* level) {
  std::set<std::uint32_t> seen;
  for (const auto& cpu : cpus) {
    seen.insert(cpu.*level);
  }
  return seen.size();
}

Result<Topology> load(hwloc_topology_t topology) {
  if (hwloc_topology_load(topology) != 0) {
    return fail_errno("read", "the hardware's topology");
  }
  Topology found;
  for (hwloc_obj_t thread = nullptr;
       (thread = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_PU, thread)) != nullptr;) {
    const auto numa_node = index_around(topology, thread, HWLOC_OBJ_NUMANODE, 0);
    found.cpus.push_back({.number = thread->os_index,
                          .core = index_around(topology, thread, HWLOC_OBJ_CORE, thread->logical_index),
                          .cache = index_around(topology, thread, HWLOC_OBJ_L3CACHE, numa_node),
                          .numa_node = numa_node,
                          .socket = index_around(topology, thread, HWLOC_OBJ_PACKAGE, 0)});
  }
  const auto cores = std::max(distinct(found.cpus, &Cpu::core), 1U);
  found.hardware = {.cpus = {std::ssize(found.cpus)},
                    .memory = {static_cast<std::int64_t>(hwloc_get_root_obj(topology)->total_memory >> 20U)},
                    .sockets = distinct(found.cpus, &Cpu::socket),
                    .threads_per_core = static_cast<std::uint32_t>((found.cpus.size() + cores - 1) / cores),
                    .numa_nodes = distinct(found.cpus, &Cpu::numa_node)};
  return found;
}

}  // namespace

Result<Topology> discover_topology() {
  const auto hwloc = TRY(start_hwloc());
  hwloc_topology_set_flags(hwloc.get(), HWLOC_TOPOLOGY_FLAG_IS_THISSYSTEM | HWLOC_TOPOLOGY_FLAG_RESTRICT_TO_CPUBINDING);
  return load(hwloc.get());
}

Result<Topology> synthetic_topology(const std::string& description) {
  const auto hwloc = TRY(start_hwloc());
  if (hwloc_topology_set_synthetic(hwloc.get(), description.c_str()) != 0) {
    return fail("hwloc cannot pretend to be '{}'", description);
  }
  return load(hwloc.get());
}

std::string synthetic_description(const Hardware& declared) {
  // A level that does not divide what is left is not there.
  auto cpus = std::max<std::int64_t>(declared.cpus.value, 1);
  const auto split_off = [&](std::int64_t parts) {
    parts = parts > 0 && cpus % parts == 0 ? parts : 1;
    cpus /= parts;
    return parts;
  };
  const auto sockets = split_off(declared.sockets);
  const auto nodes_a_socket = split_off(declared.numa_nodes / sockets);
  const auto threads = split_off(declared.threads_per_core);
  const auto bytes_a_node = (declared.memory.value << 20) / (sockets * nodes_a_socket);
  return fmt::format("pack:{} l3:{} [numa(memory={})] core:{} pu:{}", sockets, nodes_a_socket, bytes_a_node, cpus,
                     threads);
}

CpuSet parse_cpu_list(const std::string& list) {
  const std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)> bitmap{hwloc_bitmap_alloc(), hwloc_bitmap_free};
  CpuSet cpus;
  if (hwloc_bitmap_list_sscanf(bitmap.get(), std::string{trim(list)}.c_str()) == 0) {
    for (int cpu = 0; cpu <= hwloc_bitmap_last(bitmap.get()); ++cpu) {
      if (hwloc_bitmap_isset(bitmap.get(), cpu) != 0) {
        cpus.add(cpu);
      }
    }
  }
  return cpus;
}

}  // namespace allot::worker
