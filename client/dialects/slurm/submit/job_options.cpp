#include "client/dialects/slurm/submit/job_options.h"

#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <ranges>

#include "client/dialects/site_names.h"
#include "client/dialects/slurm/mail_types.h"
#include "client/dialects/slurm/submit/variables.h"
#include "client/library/context.h"
#include "common/model/limits.h"
#include "common/model/try.h"
#include "common/options/help.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/text/lists.h"
#include "common/text/pattern.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot::slurm {
namespace {

struct NamedLimit {
  std::string_view name;
  std::uint32_t resource;
};

constexpr auto named_limits = std::to_array<NamedLimit>({{"AS", RLIMIT_AS},
                                                         {"CORE", RLIMIT_CORE},
                                                         {"CPU", RLIMIT_CPU},
                                                         {"DATA", RLIMIT_DATA},
                                                         {"FSIZE", RLIMIT_FSIZE},
                                                         {"MEMLOCK", RLIMIT_MEMLOCK},
                                                         {"NOFILE", RLIMIT_NOFILE},
                                                         {"NPROC", RLIMIT_NPROC},
                                                         {"RSS", RLIMIT_RSS},
                                                         {"STACK", RLIMIT_STACK}});

Result<> keep_limits(Context& context, const Words& names) {
  if (names.empty() || names == Words{"ALL"}) {
    context.limits = soft_limits();
    return {};
  }
  std::vector<SoftLimit> kept;
  for (const std::string& name : names) {
    const auto* limit = std::ranges::find(named_limits, name, &NamedLimit::name);
    if (limit != named_limits.end()) {
      std::ranges::copy_if(soft_limits(), std::back_inserter(kept),
                           [&](const SoftLimit& own) { return own.resource == limit->resource; });
    } else if (name != "NONE") {
      return fail("--propagate: there is no limit {}", in_quotes(name));
    }
  }
  context.limits = std::move(kept);
  return {};
}

// At commas, except between quotes.
Words split_exports(std::string_view list) {
  Words items(1);
  char quote = 0;
  for (const char letter : list) {
    if (quote == 0 ? letter == '"' || letter == '\'' : letter == quote) {
      quote = quote == 0 ? letter : '\0';
    } else if (letter == ',' && quote == 0) {
      items.emplace_back();
    } else {
      items.back() += letter;
    }
  }
  std::erase(items, "");
  return items;
}

Options advice_table() {
  return section(
      "Kept with the job",
      {
          labelled("--comment", "TEXT", "A comment", "comment"),
          labelled("--wckey", "KEY", "A workload key", "wckey"),
          labelled("--extra", "TEXT", "Any text", "extra"),
          unheeded("-M --clusters --cluster", "NAME,...", "there is only this cluster", "clusters", "all"),
          unheeded("--mcs-label", "LABEL", "labels do not keep jobs apart; --exclusive does", "mcs_label"),
          unheeded("--prefer", "FEATURES", "wishes do not affect the choice of nodes; --constraint does", "prefer"),
          unheeded("--cores-per-socket", "N", "nodes are not chosen by their sockets; use --constraint",
                   "cores_per_socket"),
          unheeded("--ntasks-per-core", "N", "tasks are not placed by core", "ntasks_per_core"),
          unheeded("--ntasks-per-socket", "N", "tasks are not placed by socket", "ntasks_per_socket"),
          unheeded("--mem-bind", "HOW", "memory is not bound; use numactl", "mem_bind", "no none"),
          unheeded("--gpu-bind", "HOW", "only --gpus-per-task binds tasks to GPUs, and only none undoes that",
                   "gpu_bind", "none"),
          unheeded("--tres-bind", "HOW", "only --gpus-per-task binds tasks to GPUs", "tres_bind"),
          unheeded("--gres-flags", "FLAGS", "GPUs and cpus are chosen apart", "gres_flags", "disable-binding"),
          unheeded("--switches", "N[@TIME]", "switches are not known; -C '[sw1|sw2]' keeps a job within one",
                   "switches"),
          unheeded("--network", "OPTIONS", "the network is not managed", "network"),
          unheeded("--acctg-freq", "INTERVALS", "usage is always sampled at the same rate", "acctg_freq"),
          labelled("--wait-all-nodes", "0|1", "Whether to wait for booting nodes; none is allocated", "wait_all_nodes"),
          labelled("-s --oversubscribe", "", "It may share cpus; no job does", "oversubscribe"),
      });
}

Options unsupported_table() {
  return {
      warned("-k --no-kill", "[off]", "a job that loses a node is requeued, or fails"),
      unheeded("--contiguous", "", "nodes have no order; use -C '[rack1|rack2]' to keep them together", "contiguous"),
      warned("--segment", "N", "nodes form no blocks"),
      warned("-S --core-spec", "N", "no cores are set aside for the system"),
      warned("--thread-spec", "N", "no threads are set aside for the system"),
      warned("--cpu-freq", "SPEC", "clock rates are left as they are"),
      warned("--gpu-freq", "SPEC", "clock rates are left as they are"),
      warned("--power", "FLAGS", "power is not managed"),
      warned("--profile", "WHAT", "no profile is recorded; `sacct` has the job's cpu time and peak memory"),
      warned("--delay-boot", "MINUTES", "nodes are never rebooted for a job"),
      warned("--cluster-constraint", "FEATURES", "there is only this cluster"),
      warned("--oom-kill-step", "[0|1]", "running out of memory kills the process that grew"),
      warned("--resv-ports", "[N]", "no ports are reserved"),
      warned("--stepmgr", "", "the master lays steps out"),
      refused("--reboot", "", "nodes are never rebooted for a job"),
      refused("--bb", "SPEC", "there are no burst buffers; --tmp asks for scratch space"),
      refused("--bbf", "FILE", "there are no burst buffers; --tmp asks for scratch space"),
      refused("--uid", "USER", "a job runs as whoever submits it; use sudo -u"),
      refused("--gid", "GROUP", "a job runs as whoever submits it; use sg"),
      refused("--x11", "[WHERE]", "X11 is not forwarded"),
  };
}

}  // namespace

Options JobOptions::table() {
  return size_table() + gpu_table() + node_table() + queue_table() + container_.table(job.launch.container) +
         advice_table() + unsupported_table();
}

Options JobOptions::size_table() {
  return section(
             "Parallel run options",
             {
                 honoured("-N --nodes", "N[-M]", "Run on this many nodes, or on as many in a range as are free",
                          store(shape.nodes, parse_count_range)),
                 honoured("-n --ntasks", "N", "Tasks in all (default: one a node)", store(shape.tasks, parse_positive)),
                 honoured("--ntasks-per-node --tasks-per-node", "N", "Tasks on each node; beside -n, at most so many",
                          store(shape.tasks_per_node, parse_positive)),
                 honoured("-c --cpus-per-task", "N", "Cpus for each task", store(shape.cpus_per_task, parse_positive)),
                 honoured("--mincpus", "N", "At least so many cpus a node",
                          store(shape.least_cpus_per_node, parse_positive)),
                 honoured("--tres-per-task", "cpu=N,gres/gpu=N", "Cpus and GPUs for each task",
                          call(*this, &JobOptions::set_tres_per_task)),
                 honoured("-t --time", "TIME", "The time limit: MINUTES, H:M:S or DAYS-HOURS",
                          store(job.demand.time_limit, parse_time_limit)),
                 honoured(
                     "--deadline", "WHEN", "End by then, and leave the queue when that can no longer be",
                     store(job.deadline, [](const std::string& text) { return parse_moment(text, wall_clock()); })),
                 honoured("--time-min", "TIME", "The time limit may be cut to this, for --deadline",
                          call(*this, &JobOptions::set_least_time)),
                 honoured("-O --overcommit", "", "Take one task's cpus on each node, for all its tasks to share",
                          assign(shape.overcommit, true)),
                 honoured("--hint", "HINT", "With nomultithread each cpu is a whole core, of which one thread is used",
                          call(*this, &JobOptions::set_hint)),
                 honoured("--threads-per-core", "N", "1 is the same", call(*this, &JobOptions::set_threads_per_core)),
                 honoured("--use-min-nodes", "", "Take the fewest nodes that -N allows",
                          assign(shape.fewest_nodes, true)),
                 honoured("--spread-job", "", "Put the tasks on as many nodes as are free", assign(shape.spread, true)),
             }) +
         section(
             "Consumable resources",
             {
                 honoured("--mem", "SIZE", "Memory on each node; 0 is all of it",
                          store(shape.memory_per_node, parse_megabytes)),
                 honoured("--mem-per-cpu", "SIZE", "Memory for each cpu", store(shape.memory_per_cpu, parse_megabytes)),
                 honoured("--tmp", "SIZE", "Room in $TMPDIR on each node", store(shape.scratch, parse_megabytes)),
                 honoured("-L --licenses", "NAME[:N],...", "Resources that the site counts",
                          store(job.demand.counted, parse_licenses)),
             });
}

Options JobOptions::gpu_table() {
  return section(
      "GPUs",
      {
          honoured("--gres", "NAME[:TYPE][:N],...",
                   "On each node: gpu, shard or mps (parts of a GPU), or what the site counts",
                   store(shape.gres, parse_gres)),
          honoured("-G --gpus", "[TYPE:]N", "GPUs in all", store(shape.gpus, parse_gpu_request)),
          honoured("--gpus-per-node", "[TYPE:]N", "GPUs on each node", store(shape.gpus_per_node, parse_gpu_request)),
          honoured("--gpus-per-task", "[TYPE:]N", "GPUs for each task", store(shape.gpus_per_task, parse_gpu_request)),
          honoured("--gpus-per-socket", "[TYPE:]N", "GPUs on each node, times --sockets-per-node",
                   store(shape.gpus_per_socket, parse_gpu_request)),
          honoured("--sockets-per-node", "N", "Counts for --gpus-per-socket, and is kept with the job",
                   call(*this, &JobOptions::set_socket_layout)),
          honoured("-B --extra-node-info", "S[:C[:T]]", "The same, with cores and threads",
                   call(*this, &JobOptions::set_socket_layout)),
          honoured("--ntasks-per-gpu", "N", "Tasks for each GPU", store(shape.tasks_per_gpu, parse_positive)),
          honoured("--cpus-per-gpu", "N", "Cpus for each GPU", store(shape.cpus_per_gpu, parse_positive)),
          honoured("--mem-per-gpu", "SIZE", "Memory for each GPU", store(shape.memory_per_gpu, parse_megabytes)),
      });
}

Options JobOptions::node_table() {
  const auto parse_node_file = [](const std::string& path) { return parse_node_list(path_from(".", path)); };
  return section(
      "Constraint options",
      {
          honoured("-p --partition", "NAME,...", "In this queue, or whichever of several has room",
                   store(job.demand.queues, parse_names)),
          honoured("-C --constraint", "FEATURES", "On such nodes: a&b, a|b, [a|b] or [a*2&b*4]",
                   store(shape.constraint, parse_constraint)),
          honoured("-w --nodelist", "NODES", "On these nodes, or among them if they are more than the job takes",
                   call(*this, &JobOptions::set_node_list)),
          honoured("-F --nodefile", "FILE", "The same, from a file", store(shape.node_list, parse_node_file)),
          honoured("-x --exclude", "NODES", "Not on these nodes", store(shape.excluded, parse_node_list)),
          honoured("--exclusive", "[user]", "Take whole nodes. For a step it is --exact",
                   assign(shape.exclusive, true)),
          honoured("-m --distribution", "HOW[:HOW]",
                   "Deal ranks to nodes by block, cyclic, plane=N or arbitrary; then to sockets",
                   store(distribution, parse_distribution)),
      });
}

Options JobOptions::queue_table() {
  const Handler set_dependencies = [this](const Given& given) -> Result<> {
    Prerequisites wanted = TRY(parse_dependencies(given.value()));
    job.dependencies = std::move(wanted.dependencies);
    job.singleton = wanted.singleton;
    return {};
  };
  return section(
      "In the queue",
      {
          honoured("-J --job-name", "NAME", "What listings call it", store(job.name)),
          honoured("-A --account", "NAME", "Charge this project of the share tree", store(job.account, parse_account)),
          honoured("-q --qos", "NAME", "In this tier, if the site has it: spare, normal, urgent", store(qos_)),
          honoured("--reservation", "NAME", "Only within this booking", store(job.demand.booking)),
          honoured("-b --begin", "WHEN", "Not before then: now+1hour, 16:00, 2027-01-05T08:00",
                   store(job.begin, [](const std::string& text) { return parse_moment(text, wall_clock()); })),
          honoured("-d --dependency", "TYPE:JOB[+MINUTES],...",
                   "after, afterok, afternotok, afterany, aftercorr or singleton", set_dependencies),
          honoured("-H --hold", "", "Wait for `scontrol release`", assign(job.hold, true)),
          honoured("--nice", "[N]", "Go behind your other jobs", store(job.priority, parse_nice)),
          honoured("--priority", "N", "Higher goes first, among your own jobs", store(job.priority, parse_priority)),
          honoured("--signal", "[B:]SIGNAL[@SECONDS]",
                   "Signal its tasks, or with B: its script, ahead of the time limit",
                   store(job.launch.warning, parse_warning_signal)),
          honoured("--mail-type", "EVENT,...",
                   "Send mail at BEGIN, END, FAIL, REQUEUE, INVALID_DEPEND, TIME_LIMIT, TIME_LIMIT_50, _80, _90 or "
                   "ALL; with ARRAY_TASKS for each task. STAGE_OUT never comes, as there are no burst buffers",
                   call(*this, &JobOptions::add_mail_types)),
          honoured("--mail-user", "ADDRESS", "Send it there", store(job.mail.address)),
          honoured("-D --chdir", "DIRECTORY", "Start there (default: here)", store(directory_)),
      });
}

Options JobOptions::environment_table() {
  return section(
      "Environment",
      {
          honoured("--export", "[ALL,]NAME[=VALUE],...", "Pass on ALL of the environment (the default), NONE, or these",
                   store(export_)),
          honoured("--export-file", "FILE", "Pass on the NUL-separated variables in this file", store(export_file_)),
          honoured("--get-user-env", "[MODE]", "Add the variables of a login, as any --export without ALL or NIL does",
                   assign(from_login_, true)),
          honoured("--propagate", "[LIMIT,...]", "Pass on only these soft limits (default: all)",
                   store(propagated_limits_, [](const std::string& text) { return parse_names(upper(text)); })),
      });
}

Result<> JobOptions::add_mail_types(std::string_view list) {
  MailRequest& mail = job.mail;
  const Words types = words(upper(list), ", ");
  for (const std::string& type : types) {
    if (const auto* flag = std::ranges::find(mail_flags, type, &MailFlag::name); flag != mail_flags.end()) {
      mail.*flag->member = true;
    } else if (type == "ALL") {
      mail.on_begin = mail.on_end = mail.on_failure = mail.on_requeue = true;
      mail.on_invalid_dependency = mail.on_stage_out = true;
    } else if (type == "TIME_LIMIT_50" || type == "TIME_LIMIT_80" || type == "TIME_LIMIT_90") {
      const std::uint32_t percent = TRY(parse_count(type.substr(type.size() - 2)));
      std::erase(mail.at_percent_of_limit, percent);
      mail.at_percent_of_limit.push_back(percent);
    } else if (type.starts_with("TIME_LIMIT_")) {
      remarks.warnings.push_back(fmt::format("--mail-type={} has no effect: no such mail is sent", type));
    } else if (type != "NONE") {
      return fail({.cause = fmt::format("there is no event {}", in_quotes(type)),
                   .remedy = fmt::format("choose from {}, TIME_LIMIT_50, _80, _90, ALL and NONE",
                                         join(mail_flags, ", ", &MailFlag::name))});
    }
  }
  if (std::ranges::count(types, "NONE") > 0) {
    mail = {.address = mail.address, .no_notices = true};
  }
  return {};
}

Result<> JobOptions::set_tres_per_task(std::string_view list) {
  for (std::string item : words(list, ",")) {
    std::ranges::replace(item, '=', ':');
    if (item.starts_with("cpu:")) {
      shape.cpus_per_task = TRY(parse_positive(item.substr(4)));
      continue;
    }
    const Gres gres = TRY(parse_gres(item));
    if (!gres.others.empty()) {
      return fail("only cpus and GPUs can be counted by the task, not {}", in_quotes(item));
    }
    shape.gpus_per_task = gres.gpus;
  }
  return {};
}

Result<> JobOptions::set_socket_layout(std::string_view layout) {
  if (const std::string_view sockets = layout.substr(0, layout.find(':')); sockets != "*") {
    shape.sockets_per_node = TRY(parse_count_range(sockets)).least;
  }
  remarks.labels["sockets_per_node"] = layout;
  return {};
}

Result<> JobOptions::set_node_list(const std::string& text) {
  shape.node_list = TRY(parse_node_list(text));
  node_list_text = text;
  return {};
}

Result<> JobOptions::set_hint(std::string_view hint) {
  if (hint == "memory_bound") {
    remarks.warnings.emplace_back("--hint=memory_bound has no effect: tasks are not spread one to a socket");
  } else if (hint != "compute_bound" && hint != "multithread" && hint != "nomultithread") {
    return fail({.cause = fmt::format("there is no hint {}", in_quotes(hint)),
                 .remedy = "choose from compute_bound, multithread and nomultithread"});
  }
  shape.whole_cores = hint == "nomultithread" || hint == "compute_bound";
  remarks.labels["hint"] = hint;
  return {};
}

Result<> JobOptions::set_threads_per_core(std::string_view count) {
  shape.whole_cores = TRY(parse_positive(count)) == 1;
  remarks.labels["threads_per_core"] = count;
  return {};
}

Result<> JobOptions::set_least_time(std::string_view text) {
  job.least_time = TRY(parse_time_limit(text));
  remarks.labels["time_min"] = text;
  return {};
}

// In Slurm's words, which scripts look for.
Result<> JobOptions::check_deadline() const {
  if (job.least_time && job.demand.time_limit && job.least_time > job.demand.time_limit) {
    return fail("Invalid time-min specification: it is longer than --time");
  }
  if (job.deadline && job.begin > job.deadline) {
    return fail("Incompatible begin and deadline time specification: it would begin after it");
  }
  if (job.deadline && job.latest_start() < std::max(wall_clock(), job.begin.value_or(Time{}))) {
    return fail("{}: the job could not end by {}",
                job.least_time ? "Invalid time-min specification" : "Requested time limit is invalid",
                format_time(*job.deadline));
  }
  return {};
}

// Leaves the job one task on each node, and returns the variables that tell its steps of the others.
Labels JobOptions::overcommit() {
  std::vector<std::int64_t> on_each;
  for (Part& part : job.demand.parts) {
    const std::uint32_t nodes = totals_of({.parts = {part}}).fewest_nodes;
    const std::uint32_t most = (part.tasks + nodes - 1) / nodes;
    for (std::uint32_t node = 0; node < nodes; ++node) {
      on_each.push_back((part.tasks + nodes - 1 - node) / nodes);
    }
    if (part.gpus_per == Per::task) {
      part.gpus = part.gpus * most;
      part.gpus_per = Per::node;
    }
    part.min_nodes = part.max_nodes = part.tasks = nodes;
    part.tasks_per_node.reset();
    part.widening = Widening::none;
  }
  tasks_in_all = static_cast<std::uint32_t>(summed(on_each, std::identity{}));
  const std::string tasks = std::to_string(*tasks_in_all);
  return {{"SLURM_NTASKS", tasks}, {"SLURM_NPROCS", tasks}, {"SLURM_TASKS_PER_NODE", run_lengths(on_each)}};
}

Result<> JobOptions::apply(const Options& options, std::span<const Given> given) {
  const Option times_and_sizes{.names = "-t --time -b --begin --signal --mem --mem-per-cpu --mem-per-gpu --tmp"};
  for (const Given& use : given) {
    if (Result<> applied = apply_options(options, {&use, 1}, remarks); !applied) {
      Error& error = applied.error();
      if (const Option* option = find_option(options, use.name); error.fault == Fault::usage && option != nullptr) {
        error = error.within(fmt::format("Invalid {} specification", long_name(*option)));
      }
      error.fault = times_and_sizes.is_called(use.name) ? Fault::usage : Fault::refused;
      return applied;
    }
  }
  shape.gres = TRY(with_shards_as_gpus(shape.gres));
  return {};
}

Result<> JobOptions::apply(const Options& options, const Components& components) {
  if (components.size() == 1) {
    TRY(apply(options, components.front()));
    return apply(options, container_options_from_environment(job.launch.container));
  }
  std::optional<Duration> longest;
  Counts licenses;
  for (const std::vector<Given>& component : std::views::reverse(components)) {
    shape = {};
    job.demand.queues.clear();
    const std::string image = job.launch.container.value_or(Container{}).image;
    TRY(apply(options, component));
    if (!image.empty() && image != job.launch.container->image) {
      return fail({.cause = "the components name different images", .remedy = "give each its own srun"});
    }
    shapes.insert(shapes.begin(), shape);
    partitions_.insert(partitions_.begin(), job.demand.queues);
    longest = std::max(longest, job.demand.time_limit);
    for (const auto& [name, count] : std::exchange(job.demand.counted, {})) {
      licenses[name] += count;
    }
  }
  job.demand.time_limit = longest;
  job.demand.counted = std::move(licenses);
  return apply(options, container_options_from_environment(job.launch.container));
}

// Makes each component a part, and returns their variables.
Result<Labels> JobOptions::join_components() {
  if (job.array) {
    return fail("a heterogeneous job cannot be an array");
  }
  job.demand.parts.clear();
  for (std::size_t group = 0; group < shapes.size(); ++group) {
    Shape fixed = shapes[group];
    fixed.fewest_nodes = true;
    fixed.spread = false;
    const std::string place = fmt::format("component {}", group);
    const std::vector<Part> parts = TRY(within(place, parts_of(fixed, remarks.warnings)));
    const Words& partitions = partitions_[group];
    if (parts.size() > 1 || fixed.overcommit || !fixed.gres.others.empty() || partitions.size() > 1) {
      return fail("{}: a component has like nodes and one partition, and no --overcommit or --gres but GPUs", place);
    }
    job.demand.parts.push_back(parts.front());
    job.demand.parts.back().queue = partitions.empty() || group == 0 ? "" : partitions.front();
  }
  job.demand.parts_share_nodes = job.launch.names_parts = true;
  return component_variables(job.demand, shapes);
}

Result<> JobOptions::adjust(Context& context) const {
  Words exports = split_exports(export_);
  const auto take = [&](std::string_view word) {
    return std::erase_if(exports, [&](const std::string& item) { return equal_ignoring_case(item, word); }) > 0;
  };
  take("NONE");
  take("NIL");
  if (!take("ALL") || export_file_) {
    drop_environment(context);
  }
  if (export_file_) {
    const std::string path = parse_count(*export_file_) ? "/dev/fd/" + *export_file_ : *export_file_;
    const std::string text = TRY(read_file(path, limits::environment_bytes));
    std::ranges::move(words(text, {"\0", 1}), std::back_inserter(exports));
  }
  exports.insert(exports.begin(), assignments.begin(), assignments.end());
  for (const std::string& assignment : exports) {
    TRY(export_variable(context, assignment));
  }
  TRY(container_.adjust(context, job.launch.container));
  context.login_basics = context.login_basics || from_login_;
  return propagated_limits_ ? keep_limits(context, *propagated_limits_) : Result<>{};
}

bool JobOptions::wants_login() const {
  const Words exports = split_exports(upper(export_));
  return std::ranges::count(exports, "NIL") == 0 &&
         (from_login_ || (std::ranges::count(exports, "ALL") == 0 && !export_file_));
}

Result<std::string> JobOptions::directory() const {
  const std::string here = TRY(current_directory());
  return directory_.empty() || directory_ == "." ? here : path_from(here, directory_);
}

Result<Translation> JobOptions::translate(std::string default_name) {
  TRY(check_deadline());
  Labels variables;
  if (!shapes.empty()) {
    variables = TRY(join_components());
  } else {
    job.demand.parts = TRY(parts_of(shape, remarks.warnings));
    variables = shape.overcommit && shape.states_tasks() ? overcommit() : Labels{};
  }
  if (shape.overcommit) {
    variables["SLURM_OVERCOMMIT"] = "1";
  }
  if (job.array) {
    job.array->last_has_own_number = job.task_count() > 1;
  }
  SiteNames names;
  for (const auto& [name, count] : shape.gres.others) {
    if (const std::optional<std::string> meant = names.resource(name)) {
      job.demand.counted[*meant] = count;
    }
  }
  names.apply_tier("--qos", qos_, job.demand, remarks);
  if (!job.demand.booking.empty() && names.bookings() != nullptr && names.bookings()->empty()) {
    remarks.warnings.push_back(fmt::format("--reservation={} has no effect: the site has no bookings",
                                           printable(std::exchange(job.demand.booking, ""))));
  }
  job.labels.insert(remarks.labels.begin(), remarks.labels.end());
  job.launch.directory = TRY(directory());

  Context context = capture_context();
  TRY(adjust(context));
  variables.merge(TRY(job_variables(job, shape)));
  variables.merge(distribution_variables(distribution));
  context.variables = std::move(variables);
  context.optional_variables = {
      {"SLURM_JOB_START_TIME", "{start_time}"}, {"SLURM_JOB_END_TIME", "{end_time}"}, {"SLURM_TASK_PID", "{pid}"}};
  for (const auto& [name, pattern] : {std::pair{"SLURM_CPUS_PER_TASK", "{own_cpus_per_task}"},
                                      {"SLURM_MEM_PER_CPU", "{own_mb_per_cpu}"},
                                      {"SLURM_MEM_PER_GPU", "{own_mb_per_gpu}"}}) {
    if (context.variables.contains(name)) {
      context.optional_variables[name] = pattern;
    }
  }
  if (shape.exclusive && !shape.gres.gpus) {
    context.optional_variables["SLURM_GPUS_ON_NODE"] = "{gpus_if_any}";
  }
  const auto fills_nodes = [](const Part& part) { return part.cpus_per_task == Cpus{1} && !part.tasks_per_node; };
  const bool counts_tasks = shape.tasks || shape.gpus_per_task || shape.tasks_per_gpu;
  if (shape.exclusive && shapes.empty() && !counts_tasks && !shape.overcommit &&
      std::ranges::all_of(job.demand.parts, fills_nodes)) {
    give_mpirun_every_cpu(context);
    context.variables["SLURM_TASKS_PER_NODE"] = "{cpus_per_node}";
  }
  return names.noted_in({.submission = {.payload = {.context = std::move(context)}, .jobs = {job}},
                         .default_name = std::move(default_name),
                         .warnings = std::move(remarks.warnings),
                         .adds_login = job.launch.program == Program::script && wants_login()});
}

}  // namespace allot::slurm
