#include "worker/steps/task_plans.h"

#include <algorithm>
#include <utility>

#include "common/model/limits.h"
#include "common/model/try.h"
#include "common/model/validate.h"
#include "common/steps/ranks.h"
#include "common/text/host_list.h"
#include "common/text/lists.h"
#include "common/text/strings.h"
#include "common/text/units.h"
#include "worker/host/user_cache.h"
#include "worker/steps/task_binding.h"

namespace allot::worker {
namespace {

constexpr std::size_t longest_cpu_mask = 8192;  // the most cpus that Linux can have

Labels open_mpi_patterns(const steps::Start& start, const Assignment& assignment) {
  Labels patterns;
  if (!start.world.empty()) {
    // These two would each decide, without looking for PMIx, that the task is alone.
    patterns["OMPI_MCA_schizo"] = "^orte,slurm";
  }
  // Pretend nodes share /dev/shm, where their segments would have the same names. An mpirun would force the value on
  // every node, so a lone task gets it only if it is an mpirun's daemon.
  const bool pretends = assignment.record.cpus.empty() && assignment.node != host_name();
  if (pretends && (start.layout.nodes.size() > 1 || start.of_launcher)) {
    for (const char* component : {"btl_vader", "btl_sm", "osc_sm", "osc_rdma"}) {
      patterns[fmt::format("OMPI_MCA_{}_backing_directory", component)] = "{tmp_dir}";
    }
    // Each has a container of its own, whose processes cannot look into those of the others.
    if (start.container || assignment.order.job.request.launch.container) {
      patterns.insert({{"UCX_POSIX_USE_PROC_LINK", "n"}, {"UCX_TLS", "^cma"}});
    }
  }
  return patterns;
}

Context context_of_step(const steps::Start& start, const Assignment& assignment) {
  const auto& order = assignment.order;
  Context context = start.context.value_or(order.payload.context);
  if (!start.context) {
    context.files.clear();  // they are there already
    for (const auto& [name, pattern] : order.job.request.launch.variables) {
      context.variables[name] = pattern;
    }
  }
  // A job that is submitted from a task takes over none of the variables that this one lists.
  const std::string list = "ALLOT_JOB_VARIABLES";
  const auto of_job = order.payload.context.variables.find(list);
  auto names = of_job != order.payload.context.variables.end() ? words(of_job->second) : std::vector<std::string>{};
  Labels own = start.variables;
  own.merge(start.context ? Labels{start.context->variables} : Labels{});
  own.merge(open_mpi_patterns(start, assignment));
  for (const auto& [name, pattern] : own) {
    context.variables[name] = pattern;
    if (name != list && std::ranges::find(names, name) == names.end()) {
      names.push_back(name);
    }
  }
  if (!names.empty()) {
    context.variables[list] = join(names, " ");
  }
  return context;
}

Labels values_of_step(const StepLayout& layout, std::uint32_t node) {
  const auto names = transformed(layout.nodes, &StepShare::node);
  const auto tasks = transformed<std::int64_t>(layout.nodes, &StepShare::tasks);
  const auto& share = layout.nodes[node];
  return {{"step", fmt::format("{}", layout.step)},
          {"step_tasks", std::to_string(steps::task_count(layout))},
          {"step_node_count", std::to_string(names.size())},
          {"step_node_list", compress_hosts(names)},
          {"step_tasks_per_node", run_lengths(tasks)},
          {"step_node_rank", std::to_string(node)},
          {"step_node_tasks", std::to_string(share.tasks)},
          {"step_cpus", std::to_string(share.cpus.value)},
          {"step_ranks",
           join(steps::ranks_on(layout, node), ",", [](std::uint32_t rank) { return std::to_string(rank); })}};
}

// Where the steps of a submission's other tasks may have the same file, what is newer than the submission stays. A
// restored job removes only what it has written itself.
StaleTimes stale_times_in(const link::StartRun& order, const std::string& pattern) {
  const Job& job = order.job;
  const auto names = names_in_pattern(pattern);
  const bool has_siblings = job.request.task_count() > 1 || job.id > job.batch;
  if (has_siblings && !names_a_task(names) && !names.contains("index")) {
    return {.until = job.submitted};
  }
  return order.restored ? StaleTimes{.from = order.run.started} : StaleTimes{};
}

}  // namespace

Result<TaskPlans> TaskPlans::of(steps::Start start, const Assignment& assignment) {
  const auto& nodes = start.layout.nodes;
  const auto& run = assignment.order.run;
  const auto ours = std::ranges::find(nodes, assignment.node, &StepShare::node);
  if (ours == nodes.end() || nodes.size() > run.placement.size() ||
      !std::ranges::all_of(nodes, [&](const auto& share) { return run.on(share.node) != nullptr; })) {
    return fail("the step's nodes are not the job's");
  }
  if (std::ranges::any_of(nodes, [](const auto& share) { return share.tasks > limits::step_tasks_on_a_node; })) {
    return fail("a step can have at most {} tasks on a node", limits::step_tasks_on_a_node);
  }
  if (!ours->ranks.empty() && (ours->ranks.size() != ours->tasks || !std::ranges::is_sorted(ours->ranks))) {
    return fail("the step's ranks do not match its tasks");
  }
  // The layout has come through the client, so it is the user's word.
  const Allotment& held = *run.on(assignment.node);
  const auto is_long = [](const steps::CpuMask& mask) { return mask.cpus.size() > longest_cpu_mask; };
  if (ours->memory.value_or(Megabytes{1}) < Megabytes{1} || std::ssize(ours->cpu_places) > held.usable_cpus().value ||
      (ours->cards && ours->cards->size() > held.cards.size()) || std::ranges::any_of(start.binding.masks, is_long)) {
    return fail("the step's resources are not the job's");
  }
  if (start.container) {
    TRY(validate(*start.container));
  }
  std::vector<CpuSet> cpus = TRY(bind_tasks(assignment.cpus, *ours, start.binding));
  const auto node = static_cast<std::uint32_t>(ours - nodes.begin());
  return TaskPlans{std::move(start), node, assignment, std::move(cpus)};
}

TaskPlans::TaskPlans(steps::Start start, std::uint32_t node, const Assignment& assignment, std::vector<CpuSet> cpus)
    : start_(std::move(start)),
      node_(node),
      assignment_(&assignment),
      ranks_(steps::ranks_on(start_.layout, node)),
      cpus_(std::move(cpus)),
      context_(context_of_step(start_, assignment)),
      values_(values_of_step(start_.layout, node)),
      stale_{std::nullopt, stale_times_in(assignment.order, start_.output),
             stale_times_in(assignment.order, start_.error)} {
  const Launch& launch = assignment.order.job.request.launch;
  // A job's own directory has another path on each of its nodes.
  const std::string own = own_directory_of("", assignment.order.run.id);
  if (start_.directory.empty()) {
    start_.directory = launch.directory;
  } else if (const std::size_t at = (start_.directory + "/").find(own + "/");
             launch.directory.ends_with(own) && at != std::string::npos) {
    start_.directory.replace(0, at + own.size(), launch.directory);
  }
}

bool TaskPlans::must_empty_shared_files() const {
  const auto shared = [](const std::string& pattern) { return !pattern.empty() && !pattern.contains("{rank"); };
  return !start_.append && steps::task_count(start_.layout) > 1 && (shared(start_.output) || shared(start_.error));
}

ProcessPlan TaskPlans::plan_for(std::uint32_t rank) const {
  const auto file = [](const std::string& pattern) { return pattern.empty() ? "/dev/null" : pattern; };
  ProcessPlan plan{
      .context = &context_,
      .directory = start_.directory,
      .arguments = start_.arguments,
      .streams = {file(start_.input), file(start_.output), start_.error_joins_output ? "" : file(start_.error)},
      .inputs = {start_.input, program_file(start_.arguments)},
      .values = values_,
      .side = start_.on_host ? Side::host_with_entrance : Side::container,
      .container = start_.container};
  if (!start_.append && !must_empty_shared_files()) {
    plan.stale = stale_;
  }
  plan.values["rank"] = std::to_string(rank);
  const auto local_rank = static_cast<std::size_t>(std::ranges::lower_bound(ranks_, rank) - ranks_.begin());
  plan.values["local_rank"] = std::to_string(local_rank);
  plan.cpus = cpus_[local_rank];
  give_cards(plan, local_rank);
  for (const auto& [variable, value] : {std::pair{"ALLOT_STEP", "step"},
                                        {"ALLOT_RANK", "rank"},
                                        {"ALLOT_SIZE", "step_tasks"},
                                        {"ALLOT_LOCAL_RANK", "local_rank"},
                                        {"ALLOT_LOCAL_SIZE", "step_node_tasks"},
                                        {"ALLOT_NODE_RANK", "step_node_rank"},
                                        {"ALLOT_STEP_NODELIST", "step_node_list"}}) {
    plan.variables[variable] = plan.values[value];
  }
  return plan;
}

void TaskPlans::give_cards(ProcessPlan& plan, std::size_t local_rank) const {
  const std::vector<GpuShare>& of_job = assignment_->record.cards;
  const std::size_t each = start_.binding.cards_per_task;
  if (!share().cards && each == 0) {
    return;
  }
  std::vector<std::size_t> places;
  Gpus amount;
  const std::vector<GpuShare>& of_step = share().cards ? *share().cards : of_job;
  std::vector<std::string> numbers;
  for (std::size_t at = 0; at < of_step.size(); ++at) {
    const auto held = std::ranges::find(of_job, of_step[at].card, &GpuShare::card);
    // With too few cards, tasks share them in turn.
    const bool is_own = each == 0 || at / each == local_rank % std::max<std::size_t>(of_step.size() / each, 1);
    if (held != of_job.end() && is_own) {
      places.push_back(held - of_job.begin());
      amount += of_step[at].amount;
    }
    numbers.push_back(std::to_string(of_step[at].card));
  }
  plan.variables = narrow_gpu_variables(assignment_->gpu_variables, of_job.size(), places);
  plan.variables["ALLOT_GPUS"] = format_gpus(amount);
  plan.values["gpu_ids"] = join(numbers, ",");
  plan.values["gpus"] = std::to_string(of_step.size());
}

ProcessPlan TaskPlans::emptying_plan_for(std::uint32_t rank) const {
  ProcessPlan plan = plan_for(rank);
  plan.arguments = {"/bin/sh", "-c", ":"};
  plan.side = Side::host;
  plan.streams.front() = "/dev/null";
  plan.stale = stale_;
  return plan;
}

}  // namespace allot::worker
