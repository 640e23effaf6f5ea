#include "client/dialects/slurm/submit/variables.h"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "client/library/context.h"
#include "common/model/try.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/text/pattern.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot::slurm {
namespace {

// Programs take these as a sign of what the user meant, so what was not asked for stays unset.
void add_sizes_asked_for(Labels& variables, const Shape& shape) {
  for (const auto& [name, count] : {std::pair{"SLURM_NTASKS_PER_NODE", shape.tasks_per_node},
                                    {"SLURM_NTASKS_PER_GPU", shape.tasks_per_gpu},
                                    {"SLURM_CPUS_PER_TASK", shape.cpus_per_task},
                                    {"SLURM_CPUS_PER_GPU", shape.cpus_per_gpu}}) {
    if (count) {
      variables[name] = std::to_string(*count);
    }
  }
  if (shape.cpus_per_task) {
    variables["SLURM_TRES_PER_TASK"] = fmt::format("cpu={}", *shape.cpus_per_task);
  }
  if (shape.memory_per_node) {
    variables["SLURM_MEM_PER_NODE"] = "{memory_mb}";  // it may be raised before the job starts
  }
  for (const auto& [name, size] :
       {std::pair{"SLURM_MEM_PER_CPU", shape.memory_per_cpu}, {"SLURM_MEM_PER_GPU", shape.memory_per_gpu}}) {
    if (size) {
      variables[name] = *size ? std::to_string(size->value) : "{memory_mb}";
    }
  }
  for (const auto& [name, gpus] : {std::pair{"SLURM_GPUS", shape.gpus},
                                   {"SLURM_GPUS_PER_NODE", shape.gpus_per_node},
                                   {"SLURM_GPUS_PER_SOCKET", shape.gpus_per_socket},
                                   {"SLURM_GPUS_PER_TASK", shape.gpus_per_task}}) {
    if (gpus) {
      variables[name] = pattern_literal(gpus.model + (gpus.model.empty() ? "" : ":") + format_gpus(gpus.amount));
    }
  }
}

Labels array_variables(const Indices& indices) {
  const std::vector<Stride>& strides = indices.strides;
  return {{"SLURM_ARRAY_JOB_ID", "{job}"},
          {"SLURM_ARRAY_TASK_ID", "{index}"},
          {"SLURM_ARRAY_TASK_MIN", std::to_string(strides.front().first)},
          {"SLURM_ARRAY_TASK_MAX", std::to_string(strides.back().last)},
          {"SLURM_ARRAY_TASK_COUNT", std::to_string(indices.count())},
          {"SLURM_ARRAY_TASK_STEP", std::to_string(strides.size() == 1 ? strides.front().step : 1)}};
}

// SLURM_DEBUG=2 stands for -vv.
std::uint32_t uses_of(const std::string& option, const std::string& value) {
  constexpr std::uint32_t most_verbose = 9;
  return option == "--verbose" ? std::min(parse_count(value).value_or(1), most_verbose) : 1;
}

}  // namespace

std::vector<Given> options_from_environment(std::string_view prefix, const Options& options) {
  // Besides these, a variable is its option's name in capitals.
  constexpr auto renamed = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"ARRAY_INX", "--array"},
      {"MEM_PER_NODE", "--mem"},
      {"TIMELIMIT", "--time"},
      {"REQ_SWITCH", "--switches"},
      {"KILL_BAD_EXIT", "--kill-on-bad-exit"},
      {"LABELIO", "--label"},
      {"MPI_TYPE", "--mpi"},
      {"UNBUFFEREDIO", "--unbuffered"},
      {"EXPORT_ENV", "--export"},
      {"DEBUG", "--verbose"},
      {"STDINMODE", "--input"},
      {"STDOUTMODE", "--output"},
      {"STDERRMODE", "--error"},
  });
  // Only srun has these, which are also what a job is told of itself.
  constexpr auto sizes = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"SLURM_NNODES", "--nodes"},
      {"SLURM_NPROCS", "--ntasks"},
      {"SLURM_NTASKS", "--ntasks"},
      {"SLURM_NTASKS_PER_NODE", "--ntasks-per-node"},
      {"SLURM_CPUS_PER_TASK", "--cpus-per-task"},
  });
  constexpr std::string_view regular =
      " ACCOUNT ACCTG_FREQ CLUSTERS CONSTRAINT CONTAINER CORE_SPEC CPUS_PER_GPU DISTRIBUTION ERROR EXCLUSIVE EXPORT"
      " GET_USER_ENV GPU_BIND GPU_FREQ GPUS GPUS_PER_NODE GPUS_PER_TASK GRES GRES_FLAGS HINT IGNORE_PBS IMMEDIATE INPUT"
      " JOB_NAME MEM_BIND MEM_PER_CPU MEM_PER_GPU NETWORK NO_KILL NO_REQUEUE OPEN_MODE OUTPUT OVERCOMMIT PARTITION "
      "POWER"
      " PROFILE QOS REQUEUE RESERVATION SIGNAL SPREAD_JOB THREAD_SPEC THREADS_PER_CORE TRES_PER_TASK USE_MIN_NODES WAIT"
      " WAIT_ALL_NODES WCKEY CPU_BIND EXACT OVERLAP WHOLE TASK_PROLOG TASK_EPILOG ";
  std::vector<Given> given;
  for (const std::string& assignment : whole_environment()) {
    const std::string variable = assignment.substr(0, assignment.find('='));
    std::string value = assignment.substr(variable.size() + 1);
    if (!variable.starts_with(prefix) || value.empty()) {
      continue;
    }
    const std::string suffix = variable.substr(prefix.size());
    std::string name = regular.contains(" " + suffix + " ") ? "--" + lower(suffix) : "";
    std::ranges::replace(name, '_', '-');
    for (const auto& [other_suffix, option] : renamed) {
      name = other_suffix == suffix ? option : name;
    }
    for (const auto& [other, option] : sizes) {
      name = other == variable ? option : name;
    }
    if (const auto plane = environment_variable("SLURM_DIST_PLANESIZE"); name == "--distribution" && value == "plane") {
      value += "=" + plane.value_or("");
    }
    const Option* option = name.empty() ? nullptr : find_option(options, name);
    if (option != nullptr && (!option->value.empty() || parse_boolean(value).value_or(true))) {
      given.insert(given.end(), uses_of(name, value),
                   {.name = name, .values = option->value.empty() ? Words{} : Words{value}, .origin = variable});
    }
  }
  return given;
}

Result<Labels> job_variables(const JobRequest& job, const Shape& shape) {
  const std::string here = TRY(current_directory());
  Labels variables{{"SLURM_JOB_ID", "{task}"},
                   {"SLURM_JOBID", "{task}"},
                   {"SLURM_JOB_NAME", "{name}"},
                   {"SLURM_JOB_PARTITION", "{queue}"},
                   {"SLURM_JOB_USER", "{user}"},
                   {"SLURM_JOB_UID", std::to_string(::getuid())},
                   {"SLURM_JOB_GID", std::to_string(::getgid())},
                   {"SLURM_SUBMIT_DIR", pattern_literal(here)},
                   {"SLURM_SUBMIT_HOST", "{submit_host}"},
                   {"SLURM_CLUSTER_NAME", "{cluster}"},
                   {"SLURM_JOB_NODELIST", "{node_list}"},
                   {"SLURM_NODELIST", "{node_list}"},
                   {"SLURM_JOB_NUM_NODES", "{node_count}"},
                   {"SLURM_NNODES", "{node_count}"},
                   {"SLURM_JOB_CPUS_PER_NODE", "{cpus_per_node}"},
                   {"SLURM_TASKS_PER_NODE", "{tasks_per_node}"}};
  if (job.launch.program == Program::script) {
    variables.insert({{"ENVIRONMENT", "BATCH"},
                      {"SLURMD_NODENAME", "{node}"},
                      {"SLURM_CPUS_ON_NODE", "{cpus}"},
                      {"SLURM_RESTART_COUNT", "{restarts_if_any}"},
                      {"SLURM_PROCID", "0"},
                      {"SLURM_LOCALID", "0"},
                      {"SLURM_NODEID", "0"},
                      {"SLURM_GTIDS", "0"}});
  }
  if (job.demand.parts.front().gpus) {
    variables.insert({{"SLURM_GPUS_ON_NODE", "{gpus}"}, {"SLURM_JOB_GPUS", "{gpu_ids}"}});
  }
  add_sizes_asked_for(variables, shape);
  if (shape.states_tasks()) {
    variables["SLURM_NTASKS"] = variables["SLURM_NPROCS"] = "{total_tasks}";
  }
  if (job.launch.append) {
    variables["SLURM_OPEN_MODE"] = "a";
  }
  if (job.array) {
    variables.merge(array_variables(job.array->indices));
  }
  if (!job.account.empty()) {
    variables["SLURM_JOB_ACCOUNT"] = "{account}";
  }
  if (const auto qos = job.labels.find("qos"); qos != job.labels.end()) {
    variables["SLURM_JOB_QOS"] = pattern_literal(qos->second);
  } else if (!job.demand.tier.empty()) {
    variables["SLURM_JOB_QOS"] = pattern_literal(job.demand.tier);
  }
  if (const std::string dependencies = dependencies_text(job, ""); !dependencies.empty()) {
    variables["SLURM_JOB_DEPENDENCY"] = dependencies;
  }
  return variables;
}

Labels component_variables(const Demand& demand, std::span<const Shape> shapes) {
  Labels variables{{"SLURM_HET_SIZE", std::to_string(shapes.size())}};
  for (std::size_t group = 0; group < shapes.size(); ++group) {
    const Part& part = demand.parts[group];
    const auto value = [&](std::string_view name) { return fmt::format("{{part_{}_{}}}", group, name); };
    Labels own{{"SLURM_JOB_ID", "{task}"},
               {"SLURM_JOB_PARTITION", part.queue.empty() ? "{queue}" : pattern_literal(part.queue)},
               {"SLURM_JOB_NODELIST", value("node_list")},
               {"SLURM_NODELIST", value("node_list")},
               {"SLURM_JOB_NUM_NODES", value("node_count")},
               {"SLURM_NNODES", value("node_count")},
               {"SLURM_TASKS_PER_NODE", value("tasks_per_node")},
               {"SLURM_NTASKS", std::to_string(part.tasks)},
               {"SLURM_NPROCS", std::to_string(part.tasks)}};
    add_sizes_asked_for(own, shapes[group]);
    if (const std::optional<Megabytes>& memory = shapes[group].memory_per_node) {
      own["SLURM_MEM_PER_NODE"] = std::to_string(memory->value);
    }
    for (const auto& [name, pattern] : own) {
      variables[fmt::format("{}_HET_GROUP_{}", name, group)] = pattern;
    }
    if (group == 0) {
      variables.merge(own);
    }
  }
  return variables;
}

Labels distribution_variables(const Distribution& distribution) {
  Labels variables;
  if (!distribution.name.empty()) {
    variables["SLURM_DISTRIBUTION"] = pattern_literal(distribution.name);
  }
  if (distribution.is_plane) {
    variables["SLURM_DIST_PLANESIZE"] = std::to_string(distribution.ranks_in_turn);
  }
  return variables;
}

Labels step_variables(const Shape& shape) {
  Labels variables{{"SLURM_JOB_ID", "{task}"},
                   {"SLURM_JOBID", "{task}"},
                   {"SLURM_JOB_NODELIST", "{node_list}"},
                   {"SLURM_NODELIST", "{node_list}"},
                   {"SLURM_JOB_NUM_NODES", "{node_count}"},
                   {"SLURM_NNODES", "{step_node_count}"},
                   {"SLURM_NTASKS", "{step_tasks}"},
                   {"SLURM_NPROCS", "{step_tasks}"},
                   {"SLURM_TASKS_PER_NODE", "{step_tasks_per_node}"},
                   {"SLURM_STEP_ID", "{step}"},
                   {"SLURM_STEPID", "{step}"},
                   {"SLURM_STEP_NODELIST", "{step_node_list}"},
                   {"SLURM_STEP_NUM_NODES", "{step_node_count}"},
                   {"SLURM_STEP_NUM_TASKS", "{step_tasks}"},
                   {"SLURM_STEP_TASKS_PER_NODE", "{step_tasks_per_node}"},
                   {"SLURMD_NODENAME", "{node}"},
                   {"SLURM_CPUS_ON_NODE", "{step_cpus}"},
                   {"SLURM_PROCID", "{rank}"},
                   {"SLURM_LOCALID", "{local_rank}"},
                   {"SLURM_NODEID", "{step_node_rank}"},
                   {"SLURM_GTIDS", "{step_ranks}"},
                   {"SLURM_STEP_GPUS", "{gpu_ids}"}};
  // Tasks use these to reach srun's host. Its name does that from any node, and not all of its addresses would.
  variables["SLURM_LAUNCH_NODE_IPADDR"] = variables["SLURM_SRUN_COMM_HOST"] = pattern_literal(host_name());
  add_sizes_asked_for(variables, shape);
  return variables;
}

}  // namespace allot::slurm
