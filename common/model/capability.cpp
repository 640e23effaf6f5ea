#include "common/model/capability.h"

#include <algorithm>
#include <bit>
#include <vector>

#include "common/model/job.h"
#include "common/model/step.h"
#include "common/text/strings.h"

namespace allot {
namespace {

std::string describe_capability(Capability capability) {
  switch (capability) {
    case Capability::notes:
      return "event logs";
    case Capability::warning_signal:
      return "warning signals";
    case Capability::steps:
      return "steps and allocations";
    case Capability::several_nodes:
      return "jobs on several nodes";
    case Capability::gpu_fractions:
      return "GPU fractions";
    case Capability::signals:
      return "signalling a job";
    case Capability::time_limit_changes:
      return "changing a time limit";
    case Capability::step_resources:
      return "steps with GPUs, memory, signals or an order of ranks of their own";
    case Capability::whole_cores:
      return "one thread on each core";
    case Capability::array_numbering:
      return "Slurm's numbering of an array";
    case Capability::part_patterns:
      return "heterogeneous jobs";
    case Capability::flexible_starts:
      return "deadlines, delays in dependencies and ranges of nodes";
    case Capability::tiers:
      return "tiers and bookings";
    case Capability::suspension:
      return "suspending a job";
    case Capability::file_transfer:
      return "sending and fetching files";
    case Capability::webhooks:
      return "--notify";
    case Capability::sleep:
      return "sleep";
    case Capability::owner_presence:
      return "noticing its owners";
    case Capability::containers:
      return "containers";
    case Capability::apptainer_images:
      return "Apptainer's images";
    case Capability::streams:
      return "streams of files and output";
  }
  return fmt::format("capability {} of a later release", std::to_underlying(capability));
}

Capabilities needed_to_run(const std::optional<Container>& container) {
  if (!container) {
    return {};
  }
  return container->needs_apptainer() ? Capabilities{Capability::containers, Capability::apptainer_images}
                                      : Capabilities{Capability::containers};
}

}  // namespace

std::string Capabilities::names() const {
  std::vector<std::string> found;
  for (std::uint64_t left = bits_; left != 0; left &= left - 1) {
    found.push_back(describe_capability(static_cast<Capability>(std::countr_zero(left))));
  }
  return join(found, ", ");
}

Capabilities needed_by(const JobRequest& request) {
  Capabilities needed;
  const auto need = [&](Capability capability, bool used) {
    if (used) {
      needed |= {capability};
    }
  };
  need(Capability::notes, !request.launch.notes.empty());
  need(Capability::warning_signal, request.launch.warning.has_value());
  need(Capability::steps, request.launch.program == Program::allocation);
  need(Capability::several_nodes, request.demand.parts.size() > 1);
  need(Capability::array_numbering, request.array && request.array->last_has_own_number);
  need(Capability::file_transfer, request.launch.transfer.has_value());
  need(Capability::part_patterns, request.launch.names_parts);
  needed |= needed_to_run(request.launch.container);
  for (const Part& part : request.demand.parts) {
    need(Capability::whole_cores, part.whole_cores);
    need(Capability::step_resources, part.gpus && part.gpus_per == Per::task);
    need(Capability::several_nodes, (part.tasks > 1 || part.widening != Widening::none) && part.max_nodes != 1);
    need(Capability::gpu_fractions, part.gpus.value % one_gpu.value != 0);
  }
  return needed;
}

Capabilities needed_of_master_by(const JobRequest& request) {
  const auto has_delay = [](const Dependency& dependency) {
    return std::ranges::any_of(dependency.any_of, [](const Condition& one) { return one.delay != Duration{}; });
  };
  const bool is_flexible = request.deadline || request.demand.parts.front().widening != Widening::none ||
                           std::ranges::any_of(request.dependencies, has_delay);
  return needed_by(request) | (is_flexible ? Capabilities{Capability::flexible_starts} : Capabilities{}) |
         (request.notify == NotifyRequest{} ? Capabilities{} : Capabilities{Capability::webhooks}) |
         (request.demand.tier.empty() && request.demand.booking.empty() ? Capabilities{}
                                                                        : Capabilities{Capability::tiers});
}

Capabilities needed_by(const StepRequest& request) {
  const bool has_own = request.gpus || request.memory || request.ranks_in_turn > 0 || !request.rank_nodes.empty();
  return needed_to_run(request.container) |
         (has_own ? Capabilities{Capability::steps, Capability::step_resources} : Capabilities{Capability::steps});
}

}  // namespace allot
