#include "client/dialects/slurm/submit/step_options.h"

#include <algorithm>
#include <map>

#include "common/model/try.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/text/lists.h"
#include "common/text/strings.h"

namespace allot::slurm {
namespace {

std::optional<std::uint32_t> count_in(const char* variable) {
  const Result<std::uint32_t> count = parse_positive(environment_variable(variable).value_or(""));
  return count ? std::optional{*count} : std::nullopt;
}

// A variable that still describes the job is left to the master, which knows how the job lies on each node.
Result<> inherit_sizes(Shape& shape, const Run& run) {
  const auto job_tasks = summed<std::uint32_t>(run.placement, &Allotment::tasks);
  if (const auto named = count_in("SLURM_NNODES");
      !shape.nodes && !shape.tasks && named && *named != run.placement.size()) {
    shape.nodes = {*named, *named};
  }
  if (const auto tasks = count_in("SLURM_NTASKS"); !shape.states_tasks() && tasks && *tasks != job_tasks) {
    shape.tasks = tasks;
  }
  if (shape.nodes && !shape.states_tasks() && shape.nodes->least <= run.placement.size()) {
    const std::uint64_t nodes = std::min<std::uint64_t>(shape.nodes->most, run.placement.size());
    shape.tasks = static_cast<std::uint32_t>(job_tasks * nodes / run.placement.size());
  }
  const auto nodes = static_cast<std::uint32_t>(shape.nodes ? shape.nodes->least : run.placement.size());
  // A step may also cut the cpus of the job's tasks into more tasks of its own.
  const auto cpus = count_in("SLURM_CPUS_PER_TASK");
  const std::int64_t tasks = shape.tasks.value_or(shape.tasks_per_node ? *shape.tasks_per_node * nodes : 1);
  if (!shape.cpus_per_task && cpus && Cpus{*cpus} * tasks <= summed(run.placement, &Allotment::usable_cpus)) {
    shape.cpus_per_task = cpus;
  }
  const bool asks_for_gpus = shape.gres.gpus || shape.gpus || shape.gpus_per_node || shape.gpus_per_task;
  if (const auto gpus = environment_variable("SLURM_GPUS_PER_TASK"); gpus && !asks_for_gpus && !shape.gres.is_none) {
    shape.gpus_per_task = TRY(parse_gpu_request(*gpus));
  }
  return {};
}

void ask_for_gpus_and_memory(StepRequest& request, const Shape& shape) {
  for (const auto& [wanted, per] : {std::pair{shape.gpus, Per::part},
                                    {shape.gres.gpus, Per::node},
                                    {shape.gpus_per_node, Per::node},
                                    {shape.gpus_per_task, Per::task}}) {
    if (wanted) {
      request.gpus = wanted.amount;
      request.gpus_per = per;
    }
  }
  if (shape.gres.is_none && !request.gpus) {
    request.gpus = Gpus{};
  }
  // With 0 it shares all of the job's.
  if (shape.memory_per_cpu.value_or(Megabytes{})) {
    request.memory = shape.memory_per_cpu;
    request.memory_per = Per::cpu;
  } else if (shape.memory_per_node.value_or(Megabytes{})) {
    request.memory = shape.memory_per_node;
  }
}

}  // namespace

Options StepOptions::table() {
  return {
      honoured("-r --relative", "N", "Skip the job's first N nodes", store_count(skipped_nodes_)),
      honoured("--exact", "", "Take only the cpus that its tasks need, as with -c", assign(exact_, true)),
      honoured("--whole", "", "Take all of the job's cpus on its nodes (the default without -c)", assign(whole_, true)),
      honoured("--overlap --interactive", "", "Share cpus, GPUs and memory with other steps, and wait for none",
               assign(overlap_, true)),
      honoured("--cpu-bind --cpu_bind", "HOW",
               "Bind each task to none, threads, cores, ldoms, sockets, map_cpu:LIST or mask_cpu:LIST",
               store(binding_, parse_cpu_bind)),
  };
}

Result<Words> StepOptions::rank_nodes(const JobOptions& job) const {
  const std::optional<std::string> file = environment_variable("SLURM_HOSTFILE");
  const bool is_listed = !job.node_list_text.empty();
  if (!job.distribution.is_arbitrary && (!file || is_listed || !job.distribution.name.empty())) {
    return Words{};
  }
  if (!is_listed && !file) {
    return fail(
        {.cause = "--distribution=arbitrary needs a node for each task", .remedy = "give -w or SLURM_HOSTFILE"});
  }
  Words nodes = TRY(parse_node_sequence(is_listed ? job.node_list_text : path_from(".", *file)));
  if (nodes.size() < job.shape.tasks.value_or(1)) {
    return fail("there are {}, and nodes are listed for {}", counted(job.shape.tasks.value_or(1), "task"),
                nodes.size());
  }
  nodes.resize(job.shape.tasks.value_or(nodes.size()));
  return nodes;
}

Result<> StepOptions::shape_job(JobOptions& job) const {
  std::map<std::string, std::uint32_t> counts;
  for (const std::string& node : TRY(rank_nodes(job))) {
    ++counts[node];
  }
  if (!counts.empty()) {
    const auto nodes = static_cast<std::uint32_t>(counts.size());
    job.shape.node_list = transformed(counts, [](const auto& entry) { return entry.first; });
    job.shape.nodes = {nodes, nodes};
    job.shape.tasks.reset();
    job.shape.tasks_per_node =
        std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; })->second;
  }
  return {};
}

Result<> StepOptions::fill(Step& step, const JobOptions& job) const {
  if (exact_ && whole_) {
    return fail("--exact and --whole are mutually exclusive");
  }
  const Shape& shape = job.shape;
  StepRequest& request = step.request;
  request.exclusive = !overlap_;
  request.all_gpus = !overlap_;
  request.overcommit = shape.overcommit;
  request.ranks_in_turn = job.distribution.ranks_in_turn;
  request.rank_nodes = TRY(rank_nodes(job));

  const bool divides = request.exclusive && !shape.overcommit;
  step.binding = binding_.value_or(steps::Binding{.to = divides ? steps::BindTo::own_cpus : steps::BindTo::nothing});
  step.binding.one_thread_per_core = shape.whole_cores;
  step.binding.across_sockets = job.distribution.across_sockets;
  const auto gpu_binding = job.remarks.labels.find("gpu_bind");
  if (gpu_binding == job.remarks.labels.end() || !gpu_binding->second.contains("none")) {
    step.binding.cards_per_task = shape.gpus_per_task.amount.value / one_gpu.value;
  }
  return {};
}

Result<> StepOptions::fill_whole_job(Step& step, const JobOptions& job, const Run& run) const {
  const Shape& shape = job.shape;
  step.request.all_cpus = true;
  if (shape.overcommit) {
    step.request.tasks = job.tasks_in_all;
  } else if (shape.exclusive && shape.cpus_per_task && !shape.states_tasks()) {
    const auto tasks_on = [&](const Allotment& held) { return held.usable_cpus().value / *shape.cpus_per_task; };
    step.request.tasks = static_cast<std::uint32_t>(summed(run.placement, tasks_on));
  }
  return fill(step, job);
}

Result<> StepOptions::fill_joined(Step& step, const JobOptions& job, JoinedStep joined) const {
  TRY(fill(step, job));
  step.binding = binding_.value_or(steps::Binding{.to = steps::BindTo::nothing});
  StepRequest& request = step.request;
  request.all_cpus = !overlap_;
  request.cpus_per_task = Cpus{1};
  request.rank_nodes = std::move(joined.rank_nodes);
  request.tasks = request.rank_nodes.empty() ? std::optional{joined.tasks} : std::nullopt;
  return {};
}

Result<> StepOptions::fill_inside(Step& step, JobOptions job, const Run& run, bool inherits) const {
  Shape& shape = job.shape;
  const bool is_listed = !TRY(rank_nodes(job)).empty();
  if (inherits && !is_listed) {
    TRY(inherit_sizes(shape, run));
  } else if (!shape.states_tasks() && !is_listed) {
    shape.tasks_per_node = 1;
  }
  StepRequest& request = step.request;
  request.excluded_nodes = shape.excluded;
  if (!is_listed) {
    request.tasks = shape.tasks;
    request.tasks_per_node = shape.tasks_per_node;
    request.required_nodes = shape.node_list;
  }
  if (shape.nodes && !is_listed) {
    request.nodes = std::min(shape.nodes->least, shape.tasks.value_or(shape.nodes->least));
    request.most_nodes = shape.nodes->most;
  }
  if (shape.cpus_per_task) {
    request.cpus_per_task = Cpus{*shape.cpus_per_task};
  }
  request.all_cpus = !overlap_ && (whole_ || !(exact_ || shape.exclusive || shape.cpus_per_task));
  ask_for_gpus_and_memory(request, shape);
  Words skipped = run.node_names();
  skipped.resize(std::min<std::size_t>(skipped.size(), skipped_nodes_));
  extend(request.excluded_nodes, std::move(skipped));
  if (skipped_nodes_ > 0 && request.nodes && request.required_nodes.empty()) {
    for (std::size_t node = skipped_nodes_ + shape.nodes.value_or(CountRange{}).most; node < run.placement.size();
         ++node) {
      request.excluded_nodes.push_back(run.placement[node].node);
    }
  }
  return fill(step, job);
}

}  // namespace allot::slurm
