// The table of qsub's options.
#include <algorithm>
#include <array>
#include <charconv>

#include "client/dialects/posix_batch.h"
#include "client/dialects/torque/commands.h"
#include "client/dialects/torque/job_ids.h"
#include "client/dialects/torque/submit/request.h"
#include "common/model/try.h"
#include "common/system/assumed_shell.h"
#include "common/system/host.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot::torque {
namespace {

struct DependencyType {
  std::string_view name;
  After after;
};

constexpr auto dependency_types = std::to_array<DependencyType>({
    {"after", After::start},
    {"afterok", After::success},
    {"afternotok", After::failure},
    {"afterany", After::end},
    {"afterstartarray", After::start},
    {"afterokarray", After::success},
    {"afternotokarray", After::failure},
    {"afteranyarray", After::end},
});

// "afterok:1:2,afterany:3"
Result<std::vector<Dependency>> parse_dependencies(std::string_view text) {
  std::vector<Dependency> dependencies;
  for (const std::string& item : words(text, ",")) {
    const Words fields = split(item, ':');
    const auto* type = std::ranges::find(dependency_types, lower(fields.front()), &DependencyType::name);
    if (type == dependency_types.end()) {
      return fail({.cause = fmt::format("the dependency {} is not supported", in_quotes(fields.front())),
                   .remedy = "give the later job after, afterok, afternotok or afterany"});
    }
    if (fields.size() == 1) {
      return fail("{} names no job", in_quotes(item));
    }
    for (const std::string& id : std::span{fields}.subspan(1)) {
      const JobRef job = TRY(parse_job_id(id));
      dependencies.push_back({.any_of = {{.after = type->after, .job = job}}});
    }
  }
  return dependencies;
}

Result<std::uint32_t> parse_umask(std::string_view text) {
  std::uint32_t mask = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), mask, 8);
  if (error != std::errc{} || end != text.end() || mask > 0777) {
    return fail("{} is not a umask, such as 022", in_quotes(text));
  }
  return mask;
}

// "batch@server"
Result<Words> parse_destination(std::string_view text) { return parse_names(text.substr(0, text.find('@'))); }

// "/bin/bash@host,/bin/sh"
Result<std::string> parse_shell(std::string_view text) {
  if (text.contains('@') || text.contains(',')) {
    return fail("a shell for each host is not supported; name one for all");
  }
  return std::string{text};
}

Result<> check_own_user(const Given& given) {
  const AssumedShell* assumed = AssumedShell::present();
  const std::string own = assumed != nullptr ? assumed->owner.name : find_account(own_uid()).value_or(Account{}).name;
  for (const std::string& item : posix_batch::list_items(given.value())) {
    if (item.substr(0, item.find('@')) != own) {
      return fail("a job runs as whoever submits it, and not as {}", in_quotes(item));
    }
  }
  return {};
}

Result<> check_checkpointing(const Given& given, Words& warnings) {
  static const Words known = words("n none u s shutdown c enabled periodic interval depth dir w");
  bool wanted = false;
  for (const std::string& item : posix_batch::list_items(given.value())) {
    const std::string name = posix_batch::as_setting(item).name;
    if (std::ranges::find(known, name) == known.end()) {
      return fail({.cause = fmt::format("{} is not a way to checkpoint", in_quotes(item)),
                   .remedy = item == "wd" ? "-cwd is Grid Engine's: write -d . instead" : ""});
    }
    wanted = wanted || (name != "n" && name != "none" && name != "u");
  }
  if (wanted) {
    warnings.push_back(fmt::format("{} has no effect: jobs are not checkpointed", given.place()));
  }
  return {};
}

}  // namespace

Options Request::options() {
  return section("Resources", resource_options()) + section("When it runs", ordering_options()) +
         section("How it runs", process_options()) + section("Other options", other_options());
}

Options Request::resource_options() {
  return {
      honoured("-l", "NAME=VALUE,...", "Ask for resources: nodes, select, walltime, mem and others",
               [this](const Given& given) { return add_resources(given); }),
      honoured("-n", "", "Take whole nodes", assign(whole_nodes_, true)),
      honoured("-q", "QUEUE", "Submit to this queue", store(job_.demand.queues, parse_destination)),
      honoured("-A", "ACCOUNT", "Charge this project of the share tree", store(job_.account)),
      honoured("-P", "PROJECT", "The same, as in PBS Pro; it wins over -A", store(project_)),
      refused("-L", "SPEC", "ask with -l nodes= or -l select="),
  };
}

Options Request::ordering_options() {
  const auto array = [this](const Given& given) { return set_array(given); };
  return {
      honoured("-t", "INDICES[%LIMIT]", "Make an array, whose tasks read PBS_ARRAYID", array),
      honoured("-J", "A-B[:STEP]", "The same, as in PBS Pro, with PBS_ARRAY_INDEX", array),
      honoured("-a", "[[[[CC]YY]MM]DD]hhmm[.SS]", "Start no sooner",
               store(job_.begin, posix_batch::parse_date_time_now)),
      honoured("-h", "", "Submit it held", assign(job_.hold, true)),
      honoured("-p", "PRIORITY", "Order it among your own jobs", store(job_.priority, posix_batch::parse_priority)),
      honoured("-r", "y|n", "Whether it may run again after a node is lost", store(job_.requeue, parse_boolean)),
      honoured("-W", "NAME=VALUE,...", "Set depend, block, umask and other attributes",
               [this](const Given& given) { return add_attributes(given); }),
  };
}

Options Request::process_options() {
  return {
      honoured("-N", "NAME", "Name the job (default: the script's name)", store(job_.name)),
      honoured("-d", "DIR", "Start in this directory (default: your home)", store(directory_)),
      honoured("-w", "DIR", "Set PBS_O_WORKDIR, and put the output there", store(work_directory_)),
      honoured("-o", "PATH", "The file or directory for standard output", store(output_)),
      honoured("-e", "PATH", "The file or directory for standard error", store(error_)),
      honoured("-j", "oe|eo|n", "Join both streams in the first one's file",
               [this](const Given& given) { return set_join(given); }),
      honoured("-S", "SHELL", "Run the script with this shell", store(job_.launch.shell, parse_shell)),
      honoured("-F", "ARGUMENTS", "Give the script these arguments",
               store(job_.launch.arguments, [](const std::string& text) { return split_directive(text); })),
      honoured("-V", "", "Pass on the whole environment", assign(inherit_, true)),
      honoured("-v", "NAME[=VALUE],...", "Pass on these variables", posix_batch::append_items(exports_)),
      labelled("-k", "o|e|oe|n", "Streams to keep on the node; all output goes straight to its file", "torque.keep"),
      refused("-D", "DIR", "a job cannot change its root directory"),
      honoured("-u", "USER[@HOST],...", "Who it runs as, which can only be you", check_own_user),
      refused("-T", "SCRIPT", "prologues are the site's [hooks]"),
      honoured("-I", "", "Open a shell in the job; of a script, only the directives count", assign(interactive, true)),
      honoured("-x", "", "With -I, run the operand as a command in place of the shell", assign(runs_operand, true)),
      refused("-X", "", "X11 is not forwarded"),
  };
}

Options Request::other_options() {
  const auto read_earlier = [](const Given& given) {
    return given.origin.empty() ? Result<>{} : fail("it belongs on the command line");
  };
  return {
      honoured("-m", "EVENTS",
               "Mail when it aborts (a), begins (b) or ends (e), for each task of an array (j), or never (n)",
               [this](const Given& given) { return posix_batch::set_mail_events(job_.mail, given.value(), "fpj"); }),
      honoured("-M", "ADDRESS", "Mail to this address", store(job_.mail.address)),
      honoured("-C", "PREFIX", "What directives begin with (default: $PBS_DPREFIX or #PBS)", read_earlier),
      honoured("-z", "", "Do not print the job's id", assign(quiet, true)),
      honoured("-c", "OPTIONS", "Checkpointing: any but `none` draws a warning",
               [this](const Given& given) { return check_checkpointing(given, remarks_.warnings); }),
      warned("-b", "SECONDS", "qsub waits by itself for a master that is restarting"),
      warned("-f", "", "a job that loses any of its nodes is requeued"),
      warned("-K", "SECONDS", "the site's kill_grace is the time between SIGTERM and SIGKILL"),
      warned("-R", "STREAMS", "output files are never removed"),
      version_option(),
  };
}

Options Request::attributes() {
  return {
      honoured("depend", "TYPE:JOB", "Wait for other jobs", store(job_.dependencies, parse_dependencies)),
      honoured("block", "true", "Wait for the job, and exit with its code", store(block, parse_boolean)),
      honoured("umask", "MASK", "The job's umask", store(umask_, parse_umask)),
      unheeded("group_list", "GROUP", "a job has all of its owner's groups", "torque.group_list"),
      honoured("stagein", "PATH@HOST:PATH,...", "Copy from this host to the node before the job", staging_.in()),
      honoured("stageout", "PATH@HOST:PATH,...", "Copy from the node to this host after it", staging_.out()),
      refused("sandbox", "WHERE", "use `allot submit --send`"),
      honoured("x", "NAME:VALUE;...", "Moab's extensions, as -l NAME=VALUE",
               [this](const Given& given) { return add_extensions(given); }),
  };
}

Result<> Request::add_resources(const Given& given) {
  const Options table = resources_.table();
  for (const std::string& item : posix_batch::list_items(given.value())) {
    std::optional<Given> setting = posix_batch::as_resource(table, item, names_);
    if (!setting) {
      continue;
    }
    if (setting->name == "nodes" || setting->name == "select" || setting->name == "place") {
      remarks_.labels["torque." + setting->name] = setting->value();
    }
    if (setting->name == "select" && !setting->value().empty()) {
      setting->values = {TRY(within("select", renamed_in_chunks(setting->value(), names_)))};
    }
    TRY(posix_batch::apply_resource(table, *setting, given, remarks_));
  }
  return {};
}

// "NACCESSPOLICY:SINGLEJOB;GRES:matlab"
Result<> Request::add_extensions(const Given& given) {
  for (std::string& item : words(given.value(), ";")) {
    if (const std::size_t end = item.find_first_of(":="); end != std::string::npos) {
      item[end] = '=';
    }
    TRY(add_resources({.name = given.name, .values = {item}}));
  }
  return {};
}

Result<> Request::add_attributes(const Given& given) {
  // A comma also separates the items of depend=, so only one before another NAME= ends a value.
  Words settings;
  for (const std::string& item : posix_batch::list_items(given.value())) {
    if (settings.empty() || item.contains('=')) {
      settings.push_back(item);
    } else {
      settings.back() += ',' + item;
    }
  }
  const Options table = attributes();
  for (const std::string& setting : settings) {
    TRY(posix_batch::apply_setting(table, posix_batch::as_setting(setting), given, remarks_));
  }
  return {};
}

Result<> Request::set_array(const Given& given) {
  job_.array = TRY(parse_array(given.value()));
  pro_array_ = given.name == "-J";
  return {};
}

Result<> Request::set_join(const Given& given) {
  const std::string streams = lower(given.value());
  if (streams != "oe" && streams != "eo" && streams != "n") {
    return fail("{} is none of oe, eo and n", in_quotes(given.value()));
  }
  join_ = streams == "n" ? Join::none : streams == "oe" ? Join::into_output : Join::into_error;
  return {};
}

}  // namespace allot::torque
