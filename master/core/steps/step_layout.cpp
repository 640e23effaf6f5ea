#include "master/core/steps/step_layout.h"

#include <algorithm>
#include <functional>
#include <span>

#include "common/model/try.h"
#include "common/text/host_list.h"
#include "common/text/lists.h"
#include "common/text/strings.h"

namespace allot {
namespace {

struct StepNode {
  const Allotment* held = nullptr;
  bool required = false;
  Cpus cpus_per_task;
  std::uint64_t slots = 0;  // the tasks that it could take
  std::uint64_t tasks = 0;
};

bool lists(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::find(names, name) != names.end();
}

Result<std::vector<StepNode>> usable_nodes(const Run& run, const StepRequest& request,
                                           const std::map<std::string, Cpus>& taken) {
  for (const std::string& name : request.required_nodes) {
    if (run.on(name) == nullptr) {
      return fail("{} is not one of the job's nodes, which are {}", name, compress_hosts(run.node_names()));
    }
  }
  const bool only_required =
      !request.required_nodes.empty() && request.nodes.value_or(0) <= request.required_nodes.size();
  std::vector<StepNode> nodes;
  for (const Allotment& held : run.placement) {
    const bool required = lists(request.required_nodes, held.node);
    if (lists(request.excluded_nodes, held.node) || (only_required && !required)) {
      continue;
    }
    const Cpus per_task = request.cpus_per_task.value_or(Cpus{1});
    const Cpus free = held.resources.cpus - (taken.contains(held.node) ? taken.at(held.node) : Cpus{});
    const auto slots = static_cast<std::uint64_t>(std::max<std::int64_t>(free.value, 0) / per_task.value);
    nodes.push_back({.held = &held,
                     .required = required,
                     .cpus_per_task = per_task,
                     .slots = std::min<std::uint64_t>(slots, request.tasks_per_node.value_or(UINT32_MAX))});
  }
  return nodes;
}

std::uint64_t tasks_wanted(const StepRequest& request, const std::vector<StepNode>& nodes) {
  if (request.tasks) {
    return *request.tasks;
  }
  if (request.nodes || request.tasks_per_node) {
    return request.nodes.value_or(nodes.size()) * std::uint64_t{request.tasks_per_node.value_or(1)};
  }
  return summed<std::uint64_t>(nodes, [](const StepNode& node) { return node.held->tasks; });
}

// The first nodes if they will do, and otherwise those with the most slots; in the job's order either way.
std::vector<StepNode> choose_nodes(std::vector<StepNode> nodes, std::size_t count, std::uint64_t tasks) {
  std::ranges::stable_sort(nodes, std::greater{}, &StepNode::required);
  if (summed(std::span{nodes}.first(count), &StepNode::slots) < tasks) {
    std::ranges::stable_sort(nodes, std::greater{},
                             [](const StepNode& node) { return std::pair{node.required, node.slots}; });
  }
  nodes.resize(count);
  std::ranges::sort(nodes, {}, &StepNode::held);
  return nodes;
}

// Deals one task to each node in turn. Returns how many are left when no node takes more.
std::uint64_t deal(std::vector<StepNode>& nodes, std::uint64_t tasks, bool within_job_layout) {
  for (std::uint64_t before = tasks + 1; tasks > 0 && tasks < before;) {
    before = tasks;
    for (StepNode& node : nodes) {
      if (tasks > 0 && node.tasks < node.slots && (!within_job_layout || node.tasks < node.held->tasks)) {
        ++node.tasks;
        --tasks;
      }
    }
  }
  return tasks;
}

}  // namespace

Result<std::vector<StepShare>> lay_out_step(const Run& run, const StepRequest& request,
                                            const std::map<std::string, Cpus>& taken) {
  auto nodes = TRY(usable_nodes(run, request, taken));
  const std::uint64_t tasks = tasks_wanted(request, nodes);
  const std::uint64_t least_nodes =
      std::min<std::uint64_t>(request.nodes.value_or(request.required_nodes.size()), tasks);
  if (nodes.empty() || least_nodes > nodes.size()) {
    return fail("the step needs {}, and the job has {} for it",
                counted(std::max<std::uint64_t>(least_nodes, 1), "node"), nodes.size());
  }
  std::erase_if(nodes, [](const StepNode& node) { return node.slots == 0; });
  const std::size_t count = std::min<std::uint64_t>({request.nodes.value_or(UINT32_MAX), nodes.size(), tasks});
  nodes = choose_nodes(std::move(nodes), count, tasks);
  if (count < least_nodes || summed(nodes, &StepNode::slots) < tasks) {
    return fail(Error{.cause = fmt::format("the job has no room for {} of {} each", counted(tasks, "task"),
                                           counted(request.cpus_per_task.value_or(Cpus{1}).value, "cpu")),
                      .remedy = fmt::format("it has {} on {}", counted(run.total().cpus.value, "cpu"),
                                            counted(run.placement.size(), "node"))});
  }
  deal(nodes, deal(nodes, tasks, true), false);

  const bool takes_all = !request.exclusive && !request.cpus_per_task;
  return transformed(nodes, [&](const StepNode& node) {
    const Cpus cpus =
        takes_all ? node.held->resources.cpus : node.cpus_per_task * static_cast<std::int64_t>(node.tasks);
    return StepShare{.node = node.held->node, .tasks = static_cast<std::uint32_t>(node.tasks), .cpus = cpus};
  });
}

}  // namespace allot
