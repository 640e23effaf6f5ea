#include "worker/hardware/outer_job.h"

#include <algorithm>
#include <initializer_list>

#include "common/model/limits.h"
#include "common/text/units.h"

namespace allot::worker {
namespace {

// The least, since some may be left over from a job that the master itself runs in.
std::optional<std::int64_t> least_of(const Variables& variable, std::initializer_list<const char*> names) {
  std::optional<std::int64_t> least;
  for (const char* name : names) {
    if (const auto number = parse_integer(variable(name).value_or(""), 1, limits::quantity)) {
      least = std::min(*number, least.value_or(*number));
    }
  }
  return least;
}

}  // namespace

Allowance allowance_in(const Variables& variable) {
  Allowance given{.names_gpus = variable("CUDA_VISIBLE_DEVICES") || variable("ROCR_VISIBLE_DEVICES")};
  const auto cpus =
      least_of(variable, {"SLURM_CPUS_ON_NODE", "PBS_NUM_PPN", "NCPUS", "LSB_DJOB_NUMPROC", "NSLOTS", "ALLOT_CPUS"});
  if (cpus) {
    given.cpus = Cpus{*cpus};
  }
  if (const auto memory = least_of(variable, {"SLURM_MEM_PER_NODE", "ALLOT_MEMORY_MB"})) {
    given.memory = Megabytes{*memory};
  } else if (const auto each = least_of(variable, {"SLURM_MEM_PER_CPU"}); each && cpus) {
    given.memory = Megabytes{*each} * std::min<std::int64_t>(*cpus, 1 << 20);
  }
  return given;
}

void confine(Machine& machine, const Allowance& given, const std::optional<Hardware>& asked) {
  Hardware& hardware = machine.hardware;
  if (const Cpus cpus = given.cpus.value_or(asked ? asked->cpus : hardware.cpus); cpus < hardware.cpus) {
    // Nobody has said which of the cpus are ours, so jobs are not bound to any.
    machine.cpus.clear();
    hardware.cpus = cpus;
    hardware.sockets = hardware.numa_nodes = hardware.threads_per_core = 1;
  }
  hardware.memory = std::min(hardware.memory, given.memory.value_or(asked ? asked->memory : hardware.memory));
  if (!given.names_gpus) {
    const std::size_t cards = std::min(hardware.gpus.size(), asked ? asked->gpus.size() : 0);
    hardware.gpus.resize(cards);
    hardware.has_unknown_gpus = hardware.has_unknown_gpus && asked && cards < asked->gpus.size();
    machine.cards.resize(cards);
  }
}

}  // namespace allot::worker
