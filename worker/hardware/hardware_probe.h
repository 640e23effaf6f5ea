#pragma once

#include <optional>
#include <string>
#include <vector>

#include "worker/core/card_table.h"
#include "worker/hardware/delegation.h"
#include "worker/hardware/disk_size.h"
#include "worker/hardware/topology.h"

namespace allot::worker {

enum class Role { compute, pretend, login, overflow };

// Finds what the node has, and works out what it offers under the site's settings.
class HardwareProbe {
 public:
  // Call it before there are threads.
  static Result<HardwareProbe> create(Role role, const std::string& node, const std::string& cgroup);

  // Also holds the jobs' cgroup to the memory that is offered.
  Result<Machine> detect(const link::Settings& settings, const CardTable& gpus);
  // Whether detect() would now know more than it did.
  bool take_news() { return scratch_size_.take_late_answer(); }
  // Before each job: makes that cgroup again if it has gone.
  void repair_cgroup();
  [[nodiscard]] std::string supervisor_cgroup() const;

 private:
  HardwareProbe(Role role, std::optional<Delegation> delegation) : role_(role), delegation_(std::move(delegation)) {}
  Result<Machine> real_machine(const link::Settings& settings, const CardTable& gpus);
  void add_confinement(Machine& machine);
  void limit_memory() const;

  Role role_;
  std::optional<Delegation> delegation_;
  std::optional<Topology> topology_;
  Megabytes offered_memory_;
  DiskSize scratch_size_;
};

// What a node that is not told keeps for the system: 5 %, at least 512M and at most 8G, and never above a quarter.
Megabytes default_reserve(Megabytes installed);

}  // namespace allot::worker
