#include "client/dialects/htcondor/request/proc.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "client/dialects/htcondor/description/placeholders.h"
#include "client/dialects/htcondor/request/event_log.h"
#include "client/dialects/htcondor/request/requirements.h"
#include "common/model/limits.h"
#include "common/model/selector.h"
#include "common/model/try.h"
#include "common/system/files.h"
#include "common/text/lists.h"
#include "common/text/pattern.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot::htcondor {
namespace {

constexpr std::string_view attribute_prefix = "my.";
constexpr std::string_view request_prefix = "request_";

// A comment may follow it.
Result<Expression> parse_leniently(std::string_view text) {
  Result<Expression> expression = Expression::parse(text);
  return expression || !text.contains('#') ? expression : Expression::parse(text.substr(0, text.rfind('#')));
}

bool is_stock_mpi_script(std::string_view name) {
  return name == "openmpiscript" || name == "mp1script" || name == "mp2script";
}

Result<> check_exists(const std::string& path, std::string_view what) {
  return has_placeholders(path) || path_exists(path) ? Result<>{} : fail("{} {} does not exist", what, in_quotes(path));
}

}  // namespace

ProcBuilder::ProcBuilder(Macros& macros, bool checks_files)
    : macros_(macros),
      checks_files_(checks_files),
      commands_(resource_commands() + container_commands() + job_commands() + process_commands() + transfer_commands() +
                policy_commands()) {}

void ProcBuilder::find_defined_commands() {
  defined_commands_.clear();
  open_ended_.clear();
  overridden_.clear();
  const auto& definitions = macros_.definitions();
  for (const Option& command : commands_) {
    Words names = words(command.names);
    std::erase_if(names, [&](const std::string& name) { return !definitions.contains(name); });
    // These are one command's names. Its attribute wins, or else the first, which leaves `args` free to be a macro.
    if (command.disposition == Disposition::honoured && !names.empty()) {
      const std::string winner = names.back().starts_with(attribute_prefix) ? names.back() : names.front();
      std::erase(names, winner);
      std::ranges::for_each(names, [&](const std::string& name) { overridden_[name] = winner; });
      names = {winner};
    }
    std::ranges::move(names, std::back_inserter(defined_commands_));
  }
  for (const std::string_view prefix : {attribute_prefix, request_prefix}) {
    for (auto at = definitions.lower_bound(std::string{prefix});
         at != definitions.end() && at->first.starts_with(prefix); ++at) {
      if (prefix == attribute_prefix || find_option(commands_, at->first) == nullptr) {
        open_ended_.push_back(at->first);
      }
    }
  }
}

Result<JobRequest> ProcBuilder::build() {
  proc_ = {};
  for (const std::string& name : defined_commands_) {
    Given given{.name = name, .origin = macros_.definitions().at(name).origin};
    const std::optional<std::string> value = TRY(within(given.place(), macros_.value_of(name)));
    given.values = {std::string{trim(*value)}};
    // To turn off what does not exist here is to ask for nothing.
    const bool turned_off =
        find_option(commands_, name)->disposition >= Disposition::warned && equal_ignoring_case(given.value(), "false");
    if (!given.value().empty() && !turned_off) {
      TRY(apply_options(commands_, {&given, 1}, proc_.remarks));
    }
  }
  for (const std::string& name : open_ended_) {
    const Macros::Definition& definition = macros_.definitions().at(name);
    TRY(within(definition.origin + ": " + definition.name, apply_open_ended(definition)));
  }
  for (const auto& [name, winner] : overridden_) {
    if (const Macros::Definition& definition = macros_.definitions().at(name); !definition.used) {
      warnings_.insert(fmt::format("{}: {} has no effect, since {} is given", definition.origin, name, winner));
    }
  }
  TRY(place_in_container());
  TRY(locate_files());

  JobRequest& job = proc_.job;
  Part& part = proc_.part;
  if (proc_.run.on_every_node && !proc_.machines) {
    return fail("the parallel universe needs machine_count");
  }
  if (proc_.run.on_every_node && proc_.run.restart_code) {
    return fail("checkpoint_exit_code is not for the parallel universe");
  }
  if (!proc_.run.on_every_node && proc_.machines > 1U) {
    proc_.remarks.warnings.emplace_back("machine_count has no effect without universe = parallel");
  }
  if (constexpr Megabytes least_plausible{32}; part.memory && *part.memory < least_plausible) {
    proc_.remarks.warnings.push_back(
        fmt::format("request_memory limits the job to {}, where HTCondor would have rounded it up to 128M",
                    format_size(*part.memory)));
  }
  part.tasks = proc_.run.on_every_node ? *proc_.machines : 1;
  part.min_nodes = part.max_nodes = part.tasks;
  job.demand.parts = {std::move(part)};
  proc_.run.apply_to(job.launch);
  for (const auto& [name, value] : proc_.remarks.labels) {
    job.labels[name] = placeholders_as_macros(value);
  }
  warnings_.insert(proc_.remarks.warnings.begin(), proc_.remarks.warnings.end());
  return std::move(job);
}

Result<> ProcBuilder::apply_open_ended(const Macros::Definition& definition) {
  const std::string text{trim(*TRY(macros_.value_of(definition.name)))};
  if (text.empty()) {
    return {};
  }
  if (lower(definition.name).starts_with(request_prefix)) {
    if (const std::int64_t amount = TRY(amount_of(text)).value_or(0); amount > 0) {
      proc_.job.demand.counted[definition.name.substr(request_prefix.size())] = amount;
    }
    return {};
  }
  const std::string written = placeholders_as_macros(text);
  const bool plain = Expression::parse(fill_macros(written, JobId{}, 0)).has_value();
  // One that allot acts on has been understood already, if only leniently.
  if (!plain && find_option(commands_, lower(definition.name)) != nullptr) {
    return {};
  }
  proc_.remarks.labels[attribute_mark + definition.name.substr(attribute_prefix.size())] =
      plain ? written : TRY(parse_leniently(text)).text();
  return {};
}

Result<> ProcBuilder::locate_files() {
  Invocation& run = proc_.run;
  Launch& launch = proc_.job.launch;
  if (run.executable.empty()) {
    return fail("no executable is given");
  }
  if (submit_directory_.empty()) {
    submit_directory_ = TRY(current_directory());
  }
  launch.directory = proc_.directory.empty() ? submit_directory_ : path_from(submit_directory_, proc_.directory);
  const bool is_on_images_path = launch.container && !proc_.transfers_executable && !run.executable.contains('/') &&
                                 !path_exists(path_from(submit_directory_, run.executable));
  run.executable = is_on_images_path ? run.executable : path_from(submit_directory_, run.executable);
  if (run.on_every_node && is_stock_mpi_script(base_name(run.executable))) {
    proc_.remarks.warnings.push_back(fmt::format(
        "HTCondor's {} needs condor_chirp, which does not exist here: in its place, call mpirun with no host "
        "options where $_CONDOR_PROCNO is 0",
        base_name(run.executable)));
  }
  if (checks_files_) {
    TRY(check_exists(launch.directory + "/", "initialdir"));
    TRY(proc_.transfers_executable ? check_exists(run.executable, "the executable") : Result<>{});
  }
  run.in_scratch = run.in_scratch || run.has_urls();
  TRY(start_through_java());
  name_proxy();
  if (run.on_every_node && std::exchange(run.in_scratch, false)) {
    proc_.remarks.warnings.emplace_back("should_transfer_files has no effect: a parallel job runs in its initialdir");
  } else if (!run.in_scratch && run.moves_files(launch.directory)) {
    proc_.remarks.warnings.emplace_back(
        "files are not copied or renamed without should_transfer_files = YES: the job runs in its initialdir");
  }
  // HTCondor makes its copy executable, so people do not bother to.
  const bool unrunnable = !has_placeholders(run.executable) && ::access(run.executable.c_str(), X_OK) != 0;
  run.copies_executable = proc_.transfers_executable && (run.in_scratch || unrunnable);
  if (launch.container && proc_.transfers_executable && !run.in_scratch && !has_placeholders(run.executable) &&
      !run.executable.starts_with(launch.directory + '/')) {
    const std::string inside = "/.allot-job/" + base_name(run.executable);
    launch.container->mounts.push_back(
        {.from = std::exchange(run.executable, inside), .to = inside, .read_only = true});
  }
  launch.variables["_CONDOR_JOB_IWD"] = pattern_literal(launch.directory);
  if (!proc_.log.empty()) {
    const std::string path = path_from(launch.directory, proc_.log);
    TRY(checks_files_ ? check_exists(parent_of(path), "the log's directory") : Result<>{});
    launch.notes = event_notes(placeholders_as_pattern(path));
    proc_.remarks.labels["+UserLog"] = Value{path}.literal();
  }
  return {};
}

Result<> ProcBuilder::start_through_java() {
  Invocation& run = proc_.run;
  if (!proc_.is_java) {
    if (!proc_.jars.empty() || !proc_.java_options.empty()) {
      proc_.remarks.warnings.emplace_back("jar_files and java_vm_args have no effect without universe = java");
    }
    return {};
  }
  if (run.arguments.empty()) {
    return fail("in the java universe, the first of the arguments must name the main class");
  }
  const auto as_found = [&](const std::string& path) {
    if (!run.in_scratch || run.on_every_node) {
      return path;
    }
    run.inputs.push_back(path);
    return "./" + base_name(path);
  };
  const std::string main = proc_.transfers_executable ? as_found(run.executable) : run.executable;
  Words class_path{main.ends_with(".class") ? parent_of(main) : main};
  for (const std::string& jar : proc_.jars) {
    class_path.push_back(as_found(path_from(proc_.job.launch.directory, jar)));
  }
  Words arguments = proc_.java_options;
  extend(arguments, {"-classpath", join(class_path, ":") + ":."});
  run.arguments.insert(run.arguments.begin(), arguments.begin(), arguments.end());
  run.executable = "java";
  proc_.transfers_executable = false;
  return {};
}

void ProcBuilder::name_proxy() {
  if (proc_.proxy.empty()) {
    return;
  }
  const std::string path = path_from(proc_.job.launch.directory, proc_.proxy);
  proc_.job.launch.variables.try_emplace("X509_USER_PROXY", placeholders_as_pattern(path));
  if (parent_of(path) == "/tmp") {
    proc_.remarks.warnings.push_back(
        fmt::format("the proxy {} is not copied, so other hosts lack it: keep it in a shared directory, and name it in "
                    "x509userproxy",
                    in_quotes(placeholders_as_macros(path))));
  }
}

// The job as far as it has been built. What needs a placeholder is Invalid.
Ad ProcBuilder::ad() {
  return [this](std::string_view name) -> std::optional<Expression> {
    const std::string key = lower(name);
    const bool is_id = key == "procid" || key == "clusterid";
    if (const auto text = macros_.value_of(is_id ? key : "my." + key); !text || *text) {
      const Expression invalid{.value = Invalid{}};
      return text && !has_placeholders(**text) ? parse_leniently(**text).value_or(invalid) : invalid;
    }
    constexpr std::int64_t kilobytes = 1024;
    const Part& part = proc_.part;
    const std::map<std::string_view, std::int64_t> known{{"requestcpus", part.cpus_per_task.value},
                                                         {"requestmemory", part.memory.value_or(Megabytes{}).value},
                                                         {"requestdisk", part.scratch.value * kilobytes},
                                                         {"requestgpus", part.gpus.value / one_gpu.value},
                                                         {"numjobstarts", 0}};
    return known.contains(key) ? std::optional{Expression{.value = known.at(key)}} : std::nullopt;
  };
}

Result<Value> ProcBuilder::value_of(std::string_view text) {
  return evaluate(TRY(parse_leniently(TRY(without_placeholders(std::string{text})))), ad());
}

Result<std::optional<std::int64_t>> ProcBuilder::amount_of(std::string_view text, std::int64_t least) {
  if (equal_ignoring_case(text, "undefined")) {
    return std::nullopt;
  }
  const Value value = TRY(value_of(text));
  const Result<double> number = value.number() ? Result<double>{*value.number()} : parse_number(value.text());
  if (!number || *number < static_cast<double>(least) || *number > static_cast<double>(limits::quantity)) {
    return fail("{} is not a number from {} to {}", in_quotes(text), least, limits::quantity);
  }
  return static_cast<std::int64_t>(std::ceil(*number));
}

Result<bool> ProcBuilder::truth_of(std::string_view text) {
  if (const Result<bool> plain = parse_boolean(without_comment(text))) {
    return plain;
  }
  const std::optional<bool> truth = TRY(value_of(text)).truth();
  return truth ? Result<bool>{*truth} : fail("{} is neither true nor false", in_quotes(text));
}

Result<std::optional<Megabytes>> ProcBuilder::size_of(std::string_view text, bool in_kilobytes) {
  if (equal_ignoring_case(text, "undefined")) {
    return std::nullopt;
  }
  const SizeUnit bare = in_kilobytes ? SizeUnit::kilobytes : SizeUnit::megabytes;
  const Result<Megabytes> plain = parse_size(without_comment(text), bare);
  const Result<Megabytes> size = plain ? plain : parse_size(value_of(text).value_or(Value{}).text(), bare);
  if (!size) {
    return fail(plain.error());
  }
  return *size ? std::optional{*size} : std::nullopt;
}

Result<> ProcBuilder::require(const std::string& expression) {
  const std::string selector = TRY(selector_of(TRY(parse_leniently(TRY(without_placeholders(expression)))), ad()));
  proc_.part.selector = both_selectors(proc_.part.selector, selector);
  return {};
}

Result<> ProcBuilder::limit_time(const Given& given) {
  const Result<Duration> plain = parse_duration(without_comment(given.value()));
  const bool has_unit = plain && !Expression::parse(without_comment(given.value()));
  const Duration limit = has_unit ? *plain : std::chrono::seconds{TRY(amount_of(given.value())).value_or(0)};
  if (std::optional<Duration>& least = proc_.job.demand.time_limit; limit > Duration{}) {
    least = std::min(least.value_or(limit), limit);
  }
  return {};
}

Result<> ProcBuilder::set_universe(const Given& given) {
  const std::string universe = lower(without_comment(given.value()));
  if (universe == "local" || universe == "scheduler") {
    proc_.remarks.warnings.push_back(
        fmt::format("{} = {} runs on a node, like any other job", given.place(), universe));
  } else if (std::ranges::count(words("vanilla container docker parallel java"), universe) == 0) {
    return fail({.cause = fmt::format("{} is not supported", in_quotes(given.value())),
                 .remedy = "use vanilla, container, docker, parallel or java"});
  }
  proc_.run.on_every_node = universe == "parallel";
  proc_.is_java = universe == "java";
  proc_.needs_image = universe == "container" || universe == "docker";
  return {};
}

Result<> ProcBuilder::apply_policy(const Given& given, bool usual, bool may_limit_time) {
  const Expression policy = TRY(parse_leniently(TRY(without_placeholders(given.value()))));
  if (const std::optional<Duration> limit = may_limit_time ? time_limit_in(policy, ad()) : std::nullopt) {
    return limit_time({.values = {format_duration(*limit)}});
  }
  if (policy.kind != Expression::Kind::literal || policy.value.truth() != usual) {
    proc_.remarks.warnings.push_back(given.place() + " has no effect: use max_retries, or a limit on the run time");
  }
  return {};
}

}  // namespace allot::htcondor
