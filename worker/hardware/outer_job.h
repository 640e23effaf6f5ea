#pragma once

#include <functional>
#include <optional>
#include <string>

#include "worker/core/machine.h"

namespace allot::worker {

// What another scheduler has given the job that we are. Not every one enforces that, so the node may seem to have more.
struct Allowance {
  std::optional<Cpus> cpus;
  std::optional<Megabytes> memory;
  bool names_gpus = false;  // and the node then shows only those
};

using Variables = std::function<std::optional<std::string>(const char* name)>;

// From the variables of Slurm, TORQUE and PBS, LSF, Grid Engine, and allot itself.
Allowance allowance_in(const Variables& variable);

// Where the scheduler has not said, `asked` counts: what the submit command is declared to ask for.
void confine(Machine& machine, const Allowance& given, const std::optional<Hardware>& asked);

}  // namespace allot::worker
