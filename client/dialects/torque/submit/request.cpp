#include "client/dialects/torque/submit/request.h"

#include <cstdlib>

#include "client/dialects/posix_batch.h"
#include "common/model/try.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/text/lists.h"
#include "common/text/pattern.h"
#include "common/text/strings.h"

namespace allot::torque {
namespace {

std::string directive_prefix(const CommandLine& line) {
  if (const Given* given = line.find("-C")) {
    return given->value();
  }
  const char* from_environment = std::getenv("PBS_DPREFIX");
  return from_environment != nullptr ? from_environment : std::string{directive_rules.prefix};
}

// TORQUE skips a word that is no option, so scripts that have one have been running.
Result<std::vector<Given>> read_leniently(const Script& script, const DirectiveRules& rules, const Options& table,
                                          Words& warnings) {
  std::vector<Given> given;
  for (const Directive& directive : TRY(scan_directives(script, rules, warnings))) {
    CommandLine line = TRY(parse_command_line(table, {.style = Style::getopt}, directive.words, directive.origin));
    if (!line.operands.empty()) {
      warnings.push_back(
          fmt::format("{}: {} is skipped, as it is no option: begin one with a plain -, and join resources with commas",
                      directive.origin, in_quotes(join(line.operands, " "))));
    }
    extend(given, std::move(line.given));
  }
  return given;
}

// Empty for an account that cannot log in.
std::string login_shell() {
  const std::string shell = find_account(own_uid()).value_or(Account{}).shell;
  return shell.ends_with("sh") ? shell : "";
}

std::string with_pro_index_replaced(std::string path) {
  constexpr std::string_view marker = "^array_index^";
  for (std::size_t at = path.find(marker); at != std::string::npos; at = path.find(marker)) {
    path.replace(at, marker.size(), "${PBS_ARRAY_INDEX}");
  }
  return path;
}

}  // namespace

Result<Translation> Request::translate(const Script& script, const CommandLine& line, const std::string& server) {
  const Options table = options();
  const std::string prefix = directive_prefix(line);
  DirectiveRules rules = directive_rules;
  rules.prefix = prefix;
  const std::vector<Given> directives = TRY(read_leniently(script, rules, table, remarks_.warnings));
  TRY(apply_options(table, directives, remarks_));
  TRY(apply_options(table, line.given, remarks_));

  Words queues = std::move(job_.demand.queues);
  job_.demand = TRY(resources_.demand());
  job_.demand.queues = std::move(queues);
  for (Part& part : job_.demand.parts) {
    part.whole_nodes = part.whole_nodes || whole_nodes_;
  }
  names_.apply_queues(job_.demand, remarks_.warnings);
  names_.apply_tier("-l qos", resources_.qos(), job_.demand, remarks_);
  TRY(names_.apply_booking("-l advres", job_.demand));
  extend(remarks_.warnings, resources_.warnings());
  if (directory_.empty() && resources_.starts_where_submitted()) {
    directory_ = ".";
  }
  if (runs_operand && !interactive) {
    return bad_usage("-x needs -I");
  }
  job_.account = project_.empty() ? job_.account : project_;
  job_.labels = remarks_.labels;

  Context job_context = TRY(context(server));
  set_launch(script, line.operands, job_context.variables);
  return names_.noted_in(
      {.submission = {.payload = {.script = script.text, .context = std::move(job_context)}, .jobs = {job_}},
       .default_name = posix_batch::default_job_name(script),
       .warnings = remarks_.warnings,
       .adds_login = !inherit_});
}

Labels Request::variables(const std::string& server) const {
  Labels set{
      {"PBS_ENVIRONMENT", interactive ? "PBS_INTERACTIVE" : "PBS_BATCH"},
      {"ENVIRONMENT", "BATCH"},
      {"PBS_SERVER", server},
      {"PBS_JOBID", (job_.array ? "{job}[{index}]." : "{job}.") + server},
      {"PBS_JOBNAME", job_.array && !pro_array_ ? "{name}-{index}" : "{name}"},
      {"PBS_QUEUE", "{queue}"},
      {"PBS_O_QUEUE", "{queue}"},
      {"PBS_NODEFILE", "{run_dir}/pbs_nodes"},
      {"PBS_GPUFILE", "{run_dir}/pbs_gpus"},
      {"PBS_NP", "{total_tasks}"},
      {"PBS_NUM_NODES", "{node_count}"},
      {"PBS_NUM_PPN", "{tasks}"},
      {"PBS_WALLTIME", "{time_limit}"},
      {"PBS_NODENUM", "0"},
      {"PBS_VNODENUM", "0"},
      {"PBS_TASKNUM", "1"},
  };
  if (job_.array) {
    set.insert({{"PBS_ARRAYID", "{index}"}, {"PBS_ARRAY_INDEX", "{index}"}, {"PBS_ARRAY_ID", "{job}[]." + server}});
  }
  if (const Chunks* chunks = resources_.first_chunks()) {
    const std::string threads =
        std::to_string(chunks->ompthreads.value_or(std::max(chunks->ncpus / chunks->mpiprocs, 1U)));
    set.insert({{"NCPUS", threads}, {"OMP_NUM_THREADS", threads}});
  } else if (const std::optional<std::uint32_t> ncpus = resources_.ncpus()) {
    set["NCPUS"] = std::to_string(*ncpus);
  } else if (const Cpus each = job_.demand.parts.front().cpus_per_task; each > Cpus{1}) {
    set["NCPUS"] = std::to_string(each.value);
  }
  return set;
}

Result<Context> Request::context(const std::string& server) {
  Context made = TRY(posix_batch::job_context(inherit_, exports_, "PBS_O_"));
  made.umask = umask_.value_or(made.umask);
  made.variables.merge(variables(server));
  const std::string here = TRY(current_directory());
  job_.launch.directory =
      directory_.empty() ? posix_batch::home_directory() : posix_batch::directory_from(here, directory_);
  if (!directory_.empty()) {
    made.variables["PBS_O_INITDIR"] = pattern_literal(job_.launch.directory);
  }
  work_directory_ = posix_batch::directory_from(here, work_directory_);
  made.variables["PBS_O_WORKDIR"] = pattern_literal(work_directory_);
  job_.labels["torque.workdir"] = work_directory_;

  // A chunk that is one task still has a line for each of its MPI processes.
  const Chunks* chunks = resources_.first_chunks();
  const Words lines(chunks == nullptr ? 1 : chunks->mpiprocs / chunks->tasks(), "{node}\n");
  made.files["pbs_nodes"] = fmt::format("{{each task||{}}}", join(lines, ""));
  made.files["pbs_gpus"] = "{each gpu||{node}-gpu{gpu}\n}";
  return made;
}

std::string Request::stream_path(const std::string& named, char letter, const Labels& variables) const {
  const std::string path = with_pro_index_replaced(posix_batch::without_host(named));
  const std::string pattern = posix_batch::path_pattern(work_directory_, path, variables);
  const std::string task = !job_.array ? "" : pro_array_ ? ".{index}" : "-{index}";
  if (path.empty() || posix_batch::names_directory(pattern)) {
    return path_from(pattern, fmt::format("{}.{}{{job}}{}", posix_batch::name_in_file(job_.name), letter, task));
  }
  return pro_array_ || pattern.starts_with("/dev/") ? pattern : pattern + task;
}

void Request::set_launch(const Script& script, const Words& arguments, const Labels& variables) {
  Launch& launch = job_.launch;
  launch.script_path = script.path;
  launch.arguments.insert(launch.arguments.end(), arguments.begin(), arguments.end());
  if (launch.shell.empty() && !script.text.starts_with("#!")) {
    launch.shell = login_shell();
  }
  launch.warning = resources_.warning();
  launch.transfer = staging_.transfer(variables);
  const std::string output = stream_path(output_, 'o', variables);
  const std::string error = stream_path(error_, 'e', variables);
  launch.output = join_ == Join::into_error ? error : output;
  launch.error = join_ == Join::none && error != output ? error : "";
}

}  // namespace allot::torque
