#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/model/ids.h"
#include "common/model/resources.h"

namespace allot {

// Tasks to start inside a running job. What is left open comes from the job.
struct StepRequest {
  std::optional<std::uint32_t> tasks;
  std::optional<std::uint32_t> nodes;
  std::optional<std::uint32_t> tasks_per_node;
  std::optional<Cpus> cpus_per_task;
  std::vector<std::string> required_nodes;
  std::vector<std::string> excluded_nodes;
  bool exclusive = false;  // waits for cpus that no other exclusive step has; else steps overlap
};

struct StepShare {
  std::string node;
  std::uint32_t tasks = 0;
  Cpus cpus;
};

// Ranks are numbered through the nodes in this order.
struct StepLayout {
  RunId run;
  StepId step{};
  bool exclusive = false;
  std::vector<StepShare> nodes;
};

}  // namespace allot
