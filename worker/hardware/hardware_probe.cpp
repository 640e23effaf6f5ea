#include "worker/hardware/hardware_probe.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "common/model/try.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/system/log.h"
#include "common/text/lists.h"
#include "common/text/strings.h"
#include "worker/hardware/host_facts.h"
#include "worker/hardware/outer_job.h"
#include "worker/host/device_filter.h"

namespace allot::worker {
namespace {

Result<Machine> pretend_machine(const Hardware& declared) {
  Machine machine{.hardware = declared};
  const auto layout = TRY(synthetic_topology(synthetic_description(declared))).hardware;
  machine.hardware.sockets = layout.sockets;
  machine.hardware.numa_nodes = layout.numa_nodes;
  machine.hardware.threads_per_core = layout.threads_per_core;
  for (const auto& gpu : declared.gpus) {
    machine.cards.push_back({.description = gpu, .index = machine.cards.size()});
  }
  return machine;
}

// Apptainer is preferred: it starts sooner, and needs no subordinate ids.
void add_container_runtimes(Machine& machine) {
  for (const char* name : {"apptainer", "podman"}) {
    if (std::optional<std::string> program = find_program(name)) {
      machine.container_runtimes.push_back(*std::move(program));
      machine.hardware.container_runtimes.emplace_back(name);
      machine.hardware.features.emplace_back(name);
    }
  }
}

bool can_filter_devices(const Cgroup& jobs) {
  const auto probe = Cgroup::open_or_create(jobs.path() + "/probe");
  const auto filtered = probe ? deny_devices(*probe, {}) : fail(probe.error());
  if (probe) {
    probe->remove();
  }
  if (!filtered) {
    log::warning("GPUs are not fenced: {}", filtered.error().line());
  }
  return filtered.has_value();
}

}  // namespace

Megabytes default_reserve(Megabytes installed) {
  return {std::min(std::clamp<std::int64_t>(installed.value / 20, 512, 8192), installed.value / 4)};
}

Result<HardwareProbe> HardwareProbe::create(Role role, const std::string& node, const std::string& cgroup) {
  // hwloc's plugins bring X11, OpenCL and libxml2 into the process, and find nothing that we use.
  ::setenv("HWLOC_PLUGINS_PATH", "", 1);
  if (role == Role::login) {
    return HardwareProbe{role, std::nullopt};
  }
  return HardwareProbe{role, TRY(Delegation::claim(cgroup, node))};
}

Result<Machine> HardwareProbe::detect(const link::Settings& settings, const CardTable& gpus) {
  const auto scratch = settings.scratch_directory.empty() ? "/tmp" : settings.scratch_directory;
  Machine machine;
  if (role_ == Role::pretend && settings.declared) {
    machine = TRY(pretend_machine(*settings.declared));
  } else if (role_ != Role::login) {
    machine = TRY(real_machine(settings, gpus));
  }
  if (role_ == Role::overflow) {
    confine(machine, allowance_in(environment_variable), settings.declared);
  }
  if (role_ != Role::login && !machine.hardware.scratch) {
    machine.hardware.scratch = scratch_size_.of(scratch);
  }
  machine.scratch_directory = scratch;
  describe_system(machine.hardware, "");
  auto& features = machine.hardware.features;
  if (machine.hardware.threads_per_core > 1 && std::ranges::find(features, "smt") == features.end()) {
    features.emplace_back("smt");
  }
  if (role_ != Role::login) {
    add_container_runtimes(machine);
  }
  add_confinement(machine);
  return machine;
}

Result<Machine> HardwareProbe::real_machine(const link::Settings& settings, const CardTable& gpus) {
  if (!topology_) {
    topology_ = TRY(discover_topology());
    describe_processor(topology_->hardware, "");
  }
  Machine machine{.hardware = topology_->hardware};
  if (role_ != Role::pretend) {
    machine.cpus = topology_->cpus;
  }
  auto& memory = machine.hardware.memory;
  const auto limit = delegation_ ? memory_limit_of(delegation_->top()) : std::nullopt;
  const Megabytes allowed = std::min(memory, limit.value_or(memory_limit("").value_or(memory)));
  if (role_ == Role::overflow && !settings.reserved_memory) {
    // The system lives outside the outer job, so all of that job's limit is for jobs.
    memory = std::min(allowed, memory - default_reserve(memory));
  } else {
    memory = allowed - std::min(allowed, settings.reserved_memory.value_or(default_reserve(allowed)));
  }
  machine.cards = gpus.cards();
  machine.denied_devices = gpus.devices();
  machine.has_nvidia = gpus.host_has_nvidia();
  if (!machine.cards.empty() && machine.denied_devices.empty()) {
    log::warning("GPUs are not fenced: the driver does not say which device files are whose");
  }
  machine.hardware.gpus = transformed(machine.cards, &Card::description);
  machine.hardware.has_unknown_gpus = gpus.has_unknown_cards();
  return machine;
}

void HardwareProbe::add_confinement(Machine& machine) {
  machine.confinement = "process";
  if (!delegation_) {
    machine.denied_devices.clear();
    return;
  }
  delegation_->repair();
  const auto& jobs = delegation_->jobs();
  machine.cgroup = jobs.path();
  machine.confinement = delegation_->controls("memory") ? "cgroup" : "cgroup, sampled memory";
  if (!machine.denied_devices.empty() && !can_filter_devices(jobs)) {
    machine.denied_devices.clear();
  }
  offered_memory_ = machine.hardware.memory;
  limit_memory();
}

void HardwareProbe::limit_memory() const {
  delegation_->jobs().set("memory.max", offered_memory_ ? fmt::format("{}M", offered_memory_.value) : "max");
}

void HardwareProbe::repair_cgroup() {
  if (delegation_ && delegation_->repair()) {
    limit_memory();
  }
}

std::string HardwareProbe::supervisor_cgroup() const { return delegation_ ? delegation_->supervisor_cgroup() : ""; }

}  // namespace allot::worker
