#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/model/container.h"
#include "common/model/demand.h"
#include "common/model/ids.h"
#include "common/model/run.h"

namespace allot {

// Tasks to start inside a running job. What is left open comes from the job.
struct StepRequest {
  std::optional<std::uint32_t> tasks;
  std::optional<std::uint32_t> nodes;
  std::optional<std::uint32_t> tasks_per_node;
  std::optional<Cpus> cpus_per_task;
  std::vector<std::string> required_nodes;
  std::vector<std::string> excluded_nodes;
  bool exclusive = false;  // waits for cpus, GPUs and memory that no other exclusive step has; else steps overlap

  std::optional<std::uint32_t> most_nodes;  // it takes more than `nodes` where they are free
  bool all_cpus = false;                    // that the job has on each of its nodes
  bool overcommit = false;                  // its tasks may outnumber its cpus
  std::optional<Gpus> gpus;                 // none: it sees all of the job's, and holds them if `all_gpus`
  Per gpus_per = Per::node;                 // node, task or part
  bool all_gpus = false;
  std::optional<Megabytes> memory;  // none: it shares the job's
  Per memory_per = Per::node;       // node, task or cpu

  std::uint32_t ranks_in_turn = 0;      // each node in turn gets so many; 0: all that it takes
  std::vector<std::string> rank_nodes;  // or else the node of each rank
  std::optional<StepId> within;         // the step whose task starts it, and whose resources it may have
  bool at_once = false;                 // it is refused, with Subject::other_steps, rather than kept waiting
  std::string name;
  std::optional<Container> container;  // none: the job's, if it has one

  bool operator==(const StepRequest&) const = default;
};

// What a step has on one node.
struct StepShare {
  std::string node;
  std::uint32_t tasks = 0;
  Cpus cpus;
  std::vector<std::uint32_t> cpu_places;       // which of the job's cpus there, from 0; empty: it may use any
  std::optional<std::vector<GpuShare>> cards;  // none: it sees the job's, and holds none
  std::optional<Megabytes> memory;
  std::vector<std::uint32_t> ranks;  // empty on every node: they are numbered through the nodes in order
};

struct StepLayout {
  RunId run;
  StepId step{};
  bool exclusive = false;
  std::vector<StepShare> nodes;
};

struct StepKey {
  RunId run;
  StepId step{};

  auto operator<=>(const StepKey&) const = default;
};

// A step, as listings show it and as it stays on record.
struct StepView {
  StepKey key;
  std::string name;
  std::vector<Allotment> placement;
  Time started;
  std::optional<Time> ended;
  std::optional<Outcome> outcome;
  Consumption used;
};

}  // namespace allot
