#include "client/dialects/slurm/submit/het_steps.h"

#include <algorithm>
#include <span>

#include "common/model/array.h"
#include "common/model/limits.h"
#include "common/model/try.h"
#include "common/text/lists.h"
#include "common/text/strings.h"

namespace allot::slurm {
namespace {

// "0,2-3"
Result<std::vector<std::uint32_t>> groups_in(const std::string& list, std::size_t count) {
  std::vector<std::uint32_t> groups;
  for (const Stride& stride : TRY(within("--het-group", parse_array(list))).indices.strides) {
    if (stride.last >= count) {
      return fail("the job has no component {}: it has {}", stride.last, count);
    }
    for (std::uint32_t group = stride.first; group <= stride.last; group += stride.step) {
      groups.push_back(group);
    }
  }
  return groups;
}

// One step has one of each of these. In a job that is not heterogeneous its commands also share its nodes.
Result<> check_agreement(const std::vector<CommandLine>& lines, bool is_heterogeneous) {
  for (const std::string_view names : {"-D --chdir", "--export", "-o --output", "-e --error", "-i --input",
                                       "--cpu-bind --cpu_bind", "--task-prolog", "--task-epilog"}) {
    const Given* first = lines.front().find(names);
    for (const CommandLine& line : lines) {
      if (const Given* own = line.find(names); own != nullptr && (first == nullptr || own->values != first->values)) {
        return fail("{} holds for all the commands of a step, so give it with the first", own->name);
      }
    }
  }
  for (const CommandLine& line :
       lines.size() > 1 && !is_heterogeneous ? std::span{lines} : std::span<const CommandLine>{}) {
    if (const Given* own = line.find("-w --nodelist -x --exclude -r --relative")) {
      return fail("{} cannot choose nodes for one command of a step, unless the job is heterogeneous", own->name);
    }
  }
  return {};
}

// The commands of a step share what the job has on their nodes, so none can be given more than its component has.
Result<> check_fits(const StepComponent& component, std::uint64_t tasks, const Resources& held) {
  const Shape& shape = component.shape;
  const auto count = static_cast<std::int64_t>(tasks);
  if (Cpus{shape.cpus_per_task.value_or(shape.overcommit ? 0 : 1)} * count > held.cpus ||
      std::max({shape.gres.gpus.amount, shape.gpus.amount, shape.gpus_per_node.amount,
                shape.gpus_per_task.amount * count}) > held.gpus ||
      (held.memory && shape.memory_per_node > held.memory)) {
    return fail("{} asks for more than component {} has", in_quotes(component.command.front()), component.group);
  }
  return {};
}

// The nodes that it may use, each with the tasks that it holds there.
std::vector<Allotment> nodes_of(const StepComponent& component, const Run& run) {
  const Shape& shape = component.shape;
  std::vector<Allotment> held = run.placement_of(component.group);
  std::erase_if(held, [&](const Allotment& one) {
    return std::ranges::count(shape.excluded, one.node) > 0 ||
           (!shape.node_list.empty() && std::ranges::count(shape.node_list, one.node) == 0);
  });
  held.resize(std::min<std::size_t>(held.size(), shape.nodes ? shape.nodes->most : held.size()));
  return held;
}

std::uint64_t tasks_of(const Shape& shape, const std::vector<Allotment>& held) {
  return shape.tasks.value_or(shape.tasks_per_node ? *shape.tasks_per_node * held.size()
                                                   : summed<std::uint64_t>(held, &Allotment::tasks));
}

}  // namespace

Result<std::vector<StepComponent>> step_components(const std::vector<CommandLine>& lines,
                                                   const std::vector<Shape>& shapes, const JobRequest& job,
                                                   const Run& run) {
  const bool is_heterogeneous = job.launch.names_parts;
  TRY(check_agreement(lines, is_heterogeneous));
  std::vector<StepComponent> components;
  for (std::size_t at = 0; at < lines.size(); ++at) {
    const Given* named = lines[at].find("--het-group");
    const std::string list = named != nullptr ? named->value() : std::to_string(is_heterogeneous ? at : 0);
    for (const std::uint32_t group : TRY(groups_in(list, is_heterogeneous ? job.demand.parts.size() : 1))) {
      components.push_back({group, shapes[at], lines[at].operands});
      if (is_heterogeneous && nodes_of(components.back(), run).empty()) {
        return fail("component {} has none of the nodes that the step allows", group);
      }
    }
  }
  return components;
}

Shape within_component(const StepComponent& component, const JobRequest& job, const Run& run) {
  const Part& part = job.demand.parts[component.group];
  const Shape of_part = shape_of(part);
  const std::vector<Allotment> held = nodes_of(component, run);
  Shape shape = component.shape;
  shape.tasks = static_cast<std::uint32_t>(std::min<std::uint64_t>(tasks_of(shape, held), limits::tasks_per_part));
  if (!shape.cpus_per_task && !part.whole_nodes) {
    shape.cpus_per_task = *shape.tasks <= part.tasks ? of_part.cpus_per_task : 1;
  }
  if (!shape.gres.gpus && !shape.gpus && !shape.gpus_per_node && !shape.gpus_per_task && !shape.gres.is_none) {
    shape.gres = {.gpus = of_part.gres.gpus, .is_none = !part.gpus};
    shape.gpus = of_part.gpus;
    shape.gpus_per_task = of_part.gpus_per_task;
  }
  const std::vector<Allotment> own = run.placement_of(component.group);
  for (const Allotment& other : run.placement) {
    if (std::ranges::count(own, other.node, &Allotment::node) == 0) {
      shape.excluded.push_back(other.node);
    }
  }
  return shape;
}

Result<JoinedStep> join_step(const std::vector<StepComponent>& components, const JobRequest& job, const Run& run) {
  JoinedStep step;
  for (const StepComponent& component : components) {
    const Shape& shape = component.shape;
    const std::vector<Allotment> held = nodes_of(component, run);
    const std::uint64_t tasks =
        job.launch.names_parts
            ? tasks_of(shape, held)
            : shape.tasks.value_or(shape.nodes.value_or(CountRange{}).least * shape.tasks_per_node.value_or(1));
    if (step.tasks + tasks > limits::tasks_per_part) {
      return fail("a step has at most {} tasks", limits::tasks_per_part);
    }
    const Totals has = totals_of({.parts = {job.demand.parts[component.group]}});
    const bool is_exact = job.launch.names_parts && !job.demand.parts[component.group].whole_nodes;
    TRY(check_fits(component, tasks,
                   is_exact ? Resources{has.cpus, has.memory.value_or(Megabytes{}), has.gpus} : run.total()));
    const bool as_held = tasks == summed<std::uint64_t>(held, &Allotment::tasks);
    for (std::size_t at = 0; at < held.size(); ++at) {
      const std::uint64_t evenly = (tasks + held.size() - 1 - at) / held.size();
      step.rank_nodes.insert(step.rank_nodes.end(), as_held ? held[at].tasks : evenly, held[at].node);
    }
    const std::int64_t cpus = shape.cpus_per_task.value_or(job.demand.parts[component.group].cpus_per_task.value);
    step.commands.push_back({.tasks = static_cast<std::uint32_t>(tasks),
                             .command = component.command,
                             .variables = {{"SLURM_CPUS_PER_TASK", std::to_string(cpus)}}});
    step.tasks += step.commands.back().tasks;
  }
  return step;
}

}  // namespace allot::slurm
