#include "worker/launch/job_environment.h"

#include <unistd.h>

#include "common/local/cluster_directory.h"
#include "common/model/container_names.h"
#include "common/model/try.h"
#include "common/steps/mpi.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/system/process.h"
#include "common/text/host_list.h"
#include "common/text/lists.h"
#include "common/text/strings.h"
#include "common/text/units.h"
#include "worker/host/hook.h"
#include "worker/host/job_files.h"
#include "worker/host/user_cache.h"
#include "worker/launch/command_line.h"

namespace allot::worker {
namespace {

// A line for each task.
std::string node_file_text(const Run& run) {
  std::string text;
  for (const auto& allotment : run.placement) {
    for (std::uint32_t task = 0; task < allotment.tasks; ++task) {
      text.append(allotment.node).push_back('\n');
    }
  }
  return text;
}

void set_over(Labels& labels, const Labels& overrides) {
  for (const auto& [name, value] : overrides) {
    labels[name] = value;
  }
}

std::unexpected<Error> users_mistake(Error error) {
  error.fault = Fault::usage;
  return fail(std::move(error));
}

std::vector<std::string> files_written_by(const Child& child) {
  std::vector<std::string> paths;
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    if (const auto* path = std::get_if<std::string>(&child.streams()[stream])) {
      paths.push_back(*path);
    }
  }
  return paths;
}

}  // namespace

std::string program_file(const std::vector<std::string>& arguments) {
  return !arguments.empty() && arguments.front().contains('/') ? pattern_literal(arguments.front()) : "";
}

JobEnvironment::JobEnvironment(const Assignment& assignment, std::string cluster_directory, Identity identity,
                               Workspace& workspace, Confinement confinement)
    : assignment_(assignment),
      cluster_directory_(std::move(cluster_directory)),
      identity_(std::move(identity)),
      workspace_(workspace),
      confinement_(std::move(confinement)) {}

Result<> JobEnvironment::create_files() {
  const auto& [job, run, payload, needs, restored] = assignment_.order;
  const auto& owner = identity_.account;
  tmp_directory_ = TRY(workspace_.make_directory(fmt::format("{}.{}", run.id.task, run.id.attempt), owner));
  name_variables(TRY(workspace_.put(std::string{node_file_name}, node_file_text(run), owner)));
  if (runs_program() && job.request.launch.program == Program::script) {
    script_path_ = TRY(workspace_.put("allot-script", payload.script, owner));
  }
  TRY(put_files(payload.context, {}));
  workspace_.drop_stale_files();
  return {};
}

Result<std::string> JobEnvironment::cache_directory() const {
  const StateDirectory state{ClusterDirectory{cluster_directory_}.worker_state(assignment_.node)};
  return make_user_cache(state, assignment_.scratch_directory, identity_.account);
}

bool JobEnvironment::release_tmp_directory() {
  return tmp_directory_.empty() || workspace_.drop_directory(base_name(tmp_directory_));
}

void JobEnvironment::name_variables(const std::string& node_file) {
  const auto& [job, run, payload, needs, restored] = assignment_.order;
  const auto& held = assignment_.record.held;
  const auto tasks = summed<std::uint64_t>(run.placement, &Allotment::tasks);
  variables_ = {
      {"ALLOT_ATTEMPT", fmt::format("{}", run.id.attempt)},
      {"ALLOT_CPUS", std::to_string(held.cpus.value)},
      {"ALLOT_DIR", cluster_directory_},
      {"ALLOT_GPUS", format_gpus(held.gpus)},
      {"ALLOT_JOB_ID", fmt::format("{}", job.id)},
      {"ALLOT_JOB_NAME", job.request.name},
      {"ALLOT_MEMORY_MB", std::to_string(held.memory.value)},
      {"ALLOT_NODE", assignment_.node},
      {"ALLOT_NODEFILE", node_file},
      {"ALLOT_NODELIST", compress_hosts(run.node_names())},
      {"ALLOT_TASKS", std::to_string(tasks)},
      {"ALLOT_TASK_NUMBER", fmt::format("{}", job.shown_number(run.id.task))},
      {"TMPDIR", tmp_directory_},
  };
  if (const auto index = job.index_of(run.id.task)) {
    variables_["ALLOT_ARRAY_INDEX"] = std::to_string(*index);
  }
  if (job.shown_number(run.id.task) != run.id.task) {
    variables_["ALLOT_TASK_KEY"] = fmt::format("{}", run.id.task);  // what its steps are opened with
  }
  set_over(variables_, assignment_.gpu_variables);
}

PatternValues& JobEnvironment::pattern_context() {
  if (pattern_values_) {
    return *pattern_values_;
  }
  const auto& [job, run, payload, needs, restored] = assignment_.order;
  auto& context = pattern_values_.emplace(pattern_values(job, run, assignment_.node));
  std::vector<std::string> own_cards;
  auto& cards = context.lists["gpu"];
  for (const auto& allotment : run.placement) {
    for (const auto& share : allotment.cards) {
      cards.push_back({.values = {{"node", allotment.node}, {"gpu", std::to_string(share.card)}}});
      if (allotment.node == assignment_.node) {
        own_cards.push_back(std::to_string(share.card));
      }
    }
  }
  set_over(context.values, {{"pid", std::string{own_pid_mark}},
                            {"cluster", assignment_.cluster},
                            {"run_dir", run_directory()},
                            {"tmp_dir", tmp_directory_},
                            {"home", identity_.account.home},
                            {"own_allot", sibling_program("allot")},
                            {"gpu_ids", join(own_cards, ",")}});
  if (const auto visible = assignment_.gpu_variables.find("CUDA_VISIBLE_DEVICES");
      visible != assignment_.gpu_variables.end()) {
    context.values["visible_gpus"] = visible->second;
  }
  return context;
}

Result<std::string> JobEnvironment::expand(const std::string& pattern, const Labels& more_values) {
  if (pattern.find_first_of("{}\\") == std::string::npos) {
    return pattern;
  }
  auto& context = pattern_context();
  std::optional<Labels> plain_values;
  if (!more_values.empty()) {
    plain_values = context.values;
    set_over(context.values, more_values);
  }
  auto text = expand_pattern(pattern, context);
  if (plain_values) {
    context.values = *std::move(plain_values);
  }
  return text ? text : users_mistake(text.error());
}

Result<> JobEnvironment::expand_into(Labels& expanded, const Labels& patterns, const Labels& more_values) {
  for (const auto& [name, pattern] : patterns) {
    // A hole with nothing in it leaves the variable unset, which scripts tell apart from empty.
    if (auto value = TRY(expand(pattern, more_values)); !value.empty() || pattern.empty()) {
      expanded[name] = std::move(value);
    }
  }
  return {};
}

Result<> JobEnvironment::put_files(const Context& context, const Labels& more_values) {
  for (const auto& [name, pattern] : context.files) {
    TRY(workspace_.put(name, TRY(expand(pattern, more_values)), identity_.account));
  }
  return {};
}

std::vector<FileAppend> JobEnvironment::notes_at(const std::optional<Outcome>& outcome) {
  return notes_due(assignment_.order.job.request.launch, outcome,
                   [this](const std::string& pattern, const Labels& values) { return expand(pattern, values); });
}

bool JobEnvironment::runs_program() const {
  const auto& [job, run, payload, needs, restored] = assignment_.order;
  return job.request.launch.program != Program::allocation && run.placement.front().node == assignment_.node;
}

ProcessPlan JobEnvironment::program_plan() {
  const auto& [job, run, payload, needs, restored] = assignment_.order;
  const auto& launch = job.request.launch;
  return {.directory = launch.directory,
          .arguments = launch.program == Program::script ? script_command(launch, payload.script, script_path_)
                                                         : launch.arguments,
          .streams = {launch.input, launch.output, launch.error},
          .stale = {std::nullopt, stale_times_of(launch, run.id.attempt, allot::Stream::output),
                    stale_times_of(launch, run.id.attempt, allot::Stream::error)},
          .inputs = {launch.input, launch.program == Program::script ? pattern_literal(launch.script_path)
                                                                     : program_file(launch.arguments)},
          .notes = notes_at(std::nullopt),
          .side = Side::container};
}

Result<std::string> JobEnvironment::path_for(const ProcessPlan& plan, const std::string& pattern) {
  const std::string path = TRY(expand(pattern, plan.values));
  return path_from(plan.directory, path);
}

std::vector<std::string> JobEnvironment::inputs_of(const ProcessPlan& plan) {
  std::vector<std::string> paths;
  for (const std::string& pattern : plan.inputs) {
    if (auto path = path_for(plan, pattern); path && !pattern.empty() && pattern != "/dev/null") {
      paths.push_back(*std::move(path));
    }
  }
  return paths;
}

// By a process on this node, or by the job's program on any.
bool JobEnvironment::is_being_written(const std::string& path) {
  const auto& launch = assignment_.order.job.request.launch;
  const auto names_it = [&](const std::string& pattern) {
    return path_from(launch.directory, expand(pattern).value_or("")) == path;
  };
  return outputs_.contains(path) || names_it(launch.output) || names_it(launch.error);
}

Result<std::vector<std::string>> JobEnvironment::environment_for(const ProcessPlan& plan) {
  const auto& [job, run, payload, needs, restored] = assignment_.order;
  const auto& context = plan.context != nullptr ? *plan.context : payload.context;
  Labels defaults;
  if (context.login_basics) {
    const auto& account = identity_.account;
    defaults = {{"HOME", account.home},
                {"USER", account.name},
                {"LOGNAME", account.name},
                {"SHELL", account.shell},
                {"PATH", std::string{plain_path}}};
  }
  defaults.merge(steps::mpirun_variables(variables_.at("ALLOT_NODEFILE")));
  auto overrides = variables_;
  overrides["PWD"] = plan.directory;
  // A context from inside the job has had the job's variables already, and may have changed them on purpose.
  auto& of_job = plan.context != nullptr ? defaults : overrides;
  TRY(expand_into(of_job, payload.context.variables, plan.values));
  TRY(expand_into(of_job, job.request.launch.variables, plan.values));
  for (const auto& [name, pattern] : payload.context.optional_variables) {
    if (Result<std::string> value = expand(pattern, plan.values)) {
      overrides[name] = *std::move(value);
    }
  }
  if (plan.context != nullptr) {
    TRY(expand_into(overrides, context.variables, plan.values));
  }
  set_over(overrides, assignment_.gpu_variables);
  set_over(overrides, plan.variables);
  auto environment = merge_environment(context.environment, overrides, std::move(defaults));
  if (!assignment_.gpu_variables.contains("ROCR_VISIBLE_DEVICES")) {  // they name cards of the submitter's host
    std::erase_if(environment, [](const std::string& entry) {
      return entry.starts_with("ROCR_VISIBLE_DEVICES=") || entry.starts_with("HIP_VISIBLE_DEVICES=");
    });
  }
  static const std::string programs = parent_of(sibling_program("allot"));
  use_own_commands(environment, programs);
  if (job.submit_host != host_name()) {
    append_to_path(environment, programs);
  }
  if (plan.context == nullptr) {  // it goes at logout, which may come at any moment of a batch job
    std::erase_if(environment,
                  [](const std::string& entry) { return entry.starts_with("XDG_RUNTIME_DIR=/run/user/"); });
  }
  return environment;
}

Result<ContainerFiles> JobEnvironment::open_container(Container container, const ProcessPlan& plan) {
  const auto names_cards = [&](const char* variable) { return assignment_.gpu_variables.contains(variable); };
  ContainerOrder order{.usual_mounts = {"/tmp", run_directory(), cluster_directory_, directory()},
                       .cgroup = assignment_.record.cgroup,
                       .nvidia = names_cards("CUDA_DEVICE_ORDER"),
                       .amd = names_cards("ROCR_VISIBLE_DEVICES") && !assignment_.record.cards.empty()};
  if (!container.without_home) {
    order.usual_mounts.push_back(identity_.account.home);
  }
  if (plan.container && !plan.container->image.empty() && plan.directory != directory()) {
    order.usual_mounts.push_back(plan.directory);
  }
  order.runtime = TRY(choose_runtime(assignment_.container_runtimes, container));
  if (is_url(container.image)) {
    order.cache = TRY(cache_directory());
  }
  // Processes that differ only in the rest share one.
  order.container = {.image = std::move(container.image), .mounts = std::move(container.mounts)};
  return containers_.open(
      order, run_directory(), identity_.account, [&](std::vector<std::string> arguments, int report) -> Result<pid_t> {
        const pid_t keeper =
            TRY(start({.directory = "/", .arguments = std::move(arguments), .more_descriptors = {report}}));
        confinement_.add_runtime(keeper);
        return keeper;
      });
}

Result<std::optional<ContainerFiles>> JobEnvironment::contain(Command& command, const ProcessPlan& plan) {
  const Launch& launch = assignment_.order.job.request.launch;
  if (plan.side == Side::host || (!launch.container && !plan.container)) {
    return std::nullopt;
  }
  std::optional<Container> of_job = TRY(container_for(std::nullopt, launch.container, directory()));
  if (of_job && plan.directory != directory()) {
    of_job->directory.clear();  // the step has gone elsewhere
  }
  const Container container = *TRY(container_for(of_job, plan.container, plan.directory));
  ContainerFiles files = TRY(open_container(container, plan));

  // What the job's description sets is meant for its program, whatever the image has.
  Labels variables{{container_kept_variables, value_in(command.environment, container_kept_variables)}};
  for (const auto& [name, pattern] : launch.variables) {
    variables[container_kept_variables] += ',' + name;
  }
  if (plan.side == Side::host_with_entrance) {
    variables["ALLOT_ENTER"] = files.entrance();
    command.environment = merge_environment(command.environment, variables, {});
    return std::nullopt;
  }
  variables[start_directory_variable] = container.directory.empty() ? plan.directory : container.directory;
  command.environment = merge_environment(command.environment, variables, {});
  if (container.entrypoint) {
    command.arguments.emplace(command.arguments.begin(), container_entrypoint);
  }
  command.arguments.insert(command.arguments.begin(), files.entrance());
  if (plan.context != nullptr) {  // a step's directory may be one that only the container has
    command.directory = "/";
  }
  return files;
}

Result<pid_t> JobEnvironment::start(const ProcessPlan& plan) {
  if (plan.arguments.empty()) {
    return users_mistake({.cause = "there is no command to run"});
  }
  const auto& record = assignment_.record;
  const auto& context = plan.context != nullptr ? *plan.context : assignment_.order.payload.context;
  Command command{.identity = &identity_,
                  .cgroup = plan.cgroup != nullptr ? plan.cgroup : confinement_.cgroup(),
                  .cpus = !plan.cpus.empty()         ? plan.cpus
                          : assignment_.cpus.empty() ? record.cpus
                                                     : set_of(assignment_.cpus),
                  .oom_victim = !record.memory_limited,
                  .umask = context.umask,
                  .limits = context.limits,
                  .directory = plan.directory,
                  .streams = plan.streams,
                  .stale = plan.stale,
                  .inputs = inputs_of(plan),
                  .more_descriptors = plan.more_descriptors,
                  .terminal = plan.terminal,
                  .notes = plan.notes,
                  .arguments = plan.arguments};
  command.environment = TRY(environment_for(plan));
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (auto* path = std::get_if<std::string>(&command.streams[stream]); path != nullptr && !path->empty()) {
      *path = TRY(path_for(plan, *path));
      if (plan.context != nullptr && command.stale[stream] && is_being_written(*path)) {
        command.stale[stream].reset();
      }
    }
  }
  if (plan.context != nullptr) {
    TRY(put_files(context, plan.values));
  }
  const std::optional<ContainerFiles> container = TRY(contain(command, plan));
  auto child = TRY(Child::launch(std::move(command)));
  const auto pid = child.pid();
  if (container) {
    entering_.emplace(pid, *container);
  }
  for (std::string& path : files_written_by(child)) {
    outputs_.insert(std::move(path));
  }
  children_.emplace(pid, std::move(child));
  return pid;
}

std::optional<Outcome> JobEnvironment::reaped(pid_t pid, int status) {
  const auto child = children_.extract(pid);
  if (!child) {
    return std::nullopt;
  }
  for (const std::string& path : files_written_by(child.mapped())) {
    outputs_.erase(outputs_.find(path));
  }
  if (containers_.on_exit(pid)) {
    confinement_.drop_runtime(pid);
    return std::nullopt;
  }
  Outcome outcome = child.mapped().outcome(status, assignment_.node);
  const auto container = entering_.extract(pid);
  if (const auto failure =
          container && outcome.exit_code == not_entered_status ? failure_of(container.mapped()) : std::nullopt) {
    return Outcome{.ending = Ending::launch_failed,
                   .exit_code = outcome.exit_code,
                   .detail = fmt::format("cannot start the container on {}: {}", assignment_.node, *failure)};
  }
  return outcome;
}

}  // namespace allot::worker
