#include <algorithm>
#include <utility>

#include "client/dialects/htcondor/description/placeholders.h"
#include "client/dialects/htcondor/request/arguments.h"
#include "client/dialects/htcondor/request/proc.h"
#include "common/model/transfer.h"
#include "common/model/try.h"
#include "common/system/host.h"
#include "common/text/strings.h"
#include "common/text/units.h"

// The commands of a submit file. They are applied in this order, so a later one can refer to RequestCpus and the like.
// The names of an honoured row must all mean one command, since only one of them is applied.
namespace allot::htcondor {
namespace {

std::string unquoted(const std::string& text) {
  const Result<Expression> string = Expression::parse(text);
  return string && string->value.as<std::string>() != nullptr ? string->value.text() : text;
}

Result<std::string> parse_name(const std::string& text) {
  // Listings can fill the cluster's id in, but names must tell procs apart everywhere.
  return without_placeholders(
      replaced(unquoted(text), cluster_placeholder, placeholders_as_macros(cluster_placeholder)));
}

Result<> check_scheme(std::string_view path) {
  const std::string scheme = lower(path.substr(0, path.find(':')));
  if (is_url(path) && std::ranges::count(words("http https ftp ftps file"), scheme) == 0) {
    return fail({.cause = fmt::format("a URL with {}:// needs a plugin of HTCondor's", scheme),
                 .remedy = "use http, https, ftp, ftps or file"});
  }
  return {};
}

Result<std::string> parse_destination(const std::string& text) {
  std::string url = unquoted(text);
  TRY(is_url(url) ? check_scheme(url) : fail("{} is not a URL", in_quotes(url)));
  url.erase(url.find_last_not_of('/') + 1);
  return url;
}

Result<Words> parse_file_list(const std::string& text) {
  Words paths;
  for (const std::string& item : words(unquoted(text), ",\n")) {
    TRY(check_scheme(trim(item)));
    paths.emplace_back(trim(item));
  }
  std::erase(paths, "");
  return paths;
}

Result<Labels> parse_remaps(const std::string& text) {
  Labels remaps;
  for (const std::string& item : words(unquoted(text), ";")) {
    const std::size_t equals = item.find('=');
    if (equals != std::string::npos) {
      TRY(check_scheme(trim(std::string_view{item}.substr(equals + 1))));
      remaps[std::string{trim(item.substr(0, equals))}] = trim(item.substr(equals + 1));
    } else if (!trim(item).empty()) {
      return fail("{} is not of the form name = path", in_quotes(item));
    }
  }
  return remaps;
}

// Its place among the choices.
Result<std::size_t> parse_choice(std::string_view text, std::string_view choices) {
  const Words list = words(choices);
  const auto found = std::ranges::find(list, lower(without_comment(text)));
  if (found == list.end()) {
    return fail("{} is not one of {}", in_quotes(text), join(list, ", "));
  }
  return found - list.begin();
}

// "license:2, scanner"
Result<> add_concurrency_limits(const std::string& text, Counts& counted) {
  for (const std::string& item : words(TRY(without_placeholders(text)), ", ")) {
    const std::size_t colon = item.find(':');
    counted[lower(item.substr(0, colon))] =
        colon == std::string::npos ? 1 : TRY(parse_count(item.substr(colon + 1), 1));
  }
  return {};
}

std::string usual_proxy() {
  return environment_variable("X509_USER_PROXY")
      .value_or(fmt::format("/tmp/x509up_u{}", std::to_underlying(own_uid())));
}

Result<std::uint32_t> parse_exit_code(const std::string& text) {
  return static_cast<std::uint32_t>(TRY(parse_integer(without_comment(text), 0, 255)));
}

// A handler made of a function that cannot fail, given what `parse` makes of the value.
template <class Parse, class Use>
Handler with(Parse parse, Use use) {
  return [parse, use](const Given& given) -> Result<> {
    use(TRY(parse(given.value())));
    return {};
  };
}

}  // namespace

Options ProcBuilder::resource_commands() {
  using Amount = std::optional<std::int64_t>;
  Part& part = proc_.part;
  const auto amount = [this](const std::string& text) { return amount_of(text); };
  const auto requiring = [this](std::string_view start) -> Handler {
    return [this, start](const Given& given) { return require(std::string{start} + given.value()); };
  };
  const Handler request_gpus = [this](const Given& given) -> Result<> {
    const bool none = equal_ignoring_case(given.value(), "undefined");
    proc_.part.gpus = none ? Gpus{} : TRY(parse_gpus(TRY(value_of(given.value())).text()));
    return {};
  };
  const Handler require_gpu_memory = [this](const Given& given) -> Result<> {
    return require(fmt::format("GlobalMemoryMb >= {}", TRY(size_of(given.value())).value_or(Megabytes{}).value));
  };
  const Handler time_limit = [this](const Given& given) { return limit_time(given); };
  return {
      honoured("universe", "NAME", "vanilla, container, docker, parallel or java",
               [this](const Given& given) { return set_universe(given); }),
      honoured("machine_count", "N", "The nodes of a parallel job; each request is for one",
               store(proc_.machines,
                     [this](const std::string& text) -> Result<std::uint32_t> {
                       return parse_count(TRY(value_of(text)).text(), 1);
                     })),
      honoured("request_cpus requestcpus my.requestcpus", "N", "Cpus",
               with(amount,
                    [&part](Amount cpus) { part.cpus_per_task = Cpus{std::max<std::int64_t>(cpus.value_or(1), 1)}; })),
      honoured("request_gpus requestgpus my.requestgpus", "N", "GPUs", request_gpus),
      honoured("request_memory requestmemory my.requestmemory", "SIZE", "Memory, in MB if bare",
               store(part.memory, [this](const std::string& text) { return size_of(text); })),
      honoured("request_disk requestdisk my.requestdisk", "SIZE", "Scratch space, in KB if bare",
               with([this](const std::string& text) { return size_of(text, true); },
                    [&part](std::optional<Megabytes> size) { part.scratch = size.value_or(Megabytes{}); })),
      warned("request_cpu request_gpu", "N", "did you mean request_cpus or request_gpus?"),
      honoured("requirements my.requirements", "EXPRESSION", "Which nodes will do", requiring("")),
      honoured("require_gpus requiregpus", "EXPRESSION", "Which GPUs will do", requiring("")),
      honoured("gpus_minimum_memory", "SIZE", "The least memory of a GPU", require_gpu_memory),
      honoured("gpus_minimum_capability", "N", "The least gpu_capability, an attribute that the site sets",
               requiring("Capability >= ")),
      honoured("gpus_maximum_capability", "N", "The greatest", requiring("Capability <= ")),
      honoured("concurrency_limits", "NAME[:N],...", "Resources that the site counts; so is any other request_NAME",
               [this](const Given& given) { return add_concurrency_limits(given.value(), proc_.job.demand.counted); }),
      honoured("allowed_execute_duration", "SECONDS", "The time limit; of several, the least counts", time_limit),
      honoured("allowed_job_duration", "SECONDS", "Likewise", time_limit),
      honoured("my.maxruntime", "SECONDS", "Likewise", time_limit),
      unheeded("rank", "EXPRESSION", "preferences do not affect the choice of nodes; requirements do", "rank", "0 0.0"),
      labelled("image_size", "SIZE", "An estimate of the program's size", "image_size"),
      warned("gpus_minimum_runtime cuda_version", "VERSION", "the CUDA version of a node is not known"),
      refused("concurrency_limits_expr", "EXPRESSION", "use concurrency_limits"),
      refused("grid_resource vm_type vm_memory vm_disk", "VALUE", "its universe does not exist here"),
  };
}

Options ProcBuilder::job_commands() {
  JobRequest& job = proc_.job;
  const auto count = [this](const std::string& text) -> Result<std::uint32_t> {
    return parse_count(TRY(value_of(text)).text());
  };
  const auto priority = [this](const std::string& text) -> Result<std::int32_t> {
    return parse_integer(TRY(value_of(text)).text(), INT32_MIN, INT32_MAX);
  };
  const auto moment = [this](const std::string& text) -> Result<Time> {
    return Time{std::chrono::seconds{TRY(amount_of(text)).value_or(0)}};
  };
  const auto fixed = [](const std::string& text) { return without_placeholders(unquoted(text)); };
  return {
      honoured("batch_name jobbatchname my.jobbatchname", "NAME", "The name", store(job.name, parse_name)),
      labelled("description", "TEXT", "A description", "comment"),
      honoured("accounting_group", "NAME", "The account to charge", store(job.account, fixed)),
      honoured("my.accountinggroup", "\"GROUP.USER\"", "Likewise, without the user",
               with([this](const std::string& text) { return value_of(text); },
                    [&job](const Value& group) {
                      if (const auto* name = group.as<std::string>()) {
                        job.account = name->substr(0, name->rfind('.'));
                      }
                    })),
      unheeded("accounting_group_user", "NAME", "the submitter is charged", "accounting_group_user"),
      honoured("priority prio", "N", "Its place among your jobs", store(job.priority, priority)),
      honoured("hold", "BOOLEAN", "Submit it held",
               store(job.hold, [this](const std::string& text) { return truth_of(text); })),
      honoured("deferral_time", "UNIX_TIME", "Start no earlier", store(job.begin, moment)),
      honoured("max_retries", "N", "Run it again after a failure", store(job.retries, count)),
      honoured(
          "max_materialize", "N", "Run at most this many at once",
          with(count,
               [this](std::uint32_t most) { proc_.running_limit = most > 0 ? std::optional{most} : std::nullopt; })),
      labelled("max_idle materialize_max_idle", "N", "Not needed, since waiting jobs cost nothing", "max_idle"),
      honoured("notification", "WHEN", "Send mail: never, error, complete or always",
               with([](const std::string& text) { return parse_choice(text, "never error complete always"); },
                    [&job](std::size_t level) {
                      job.mail.on_failure = level >= 1;
                      job.mail.on_end = level >= 2;
                      job.mail.on_requeue = level >= 3;
                      job.mail.no_notices = level == 0;
                    })),
      honoured("notify_user", "ADDRESS", "Where mail goes", store(job.mail.address, fixed)),
      warned("email_attributes job_ad_information_attrs job_machine_attrs job_machine_attrs_history_length "
             "submit_event_notes log_xml ulog_execute_attrs",
             "VALUE", "mail and the event log have one form"),
      honoured("nice_user", "BOOLEAN", "Put it in the tier spare, which yields to any other job",
               with([this](const std::string& text) { return truth_of(text); },
                    [&job](bool nice) { job.demand.tier = nice ? spare_tier : ""; })),
      warned("deferral_window deferral_prep_time", "SECONDS", "a deferred job starts as soon as it can"),
      refused("cron_minute cron_hour cron_day_of_month cron_month cron_day_of_week cron_prep_time cron_window", "VALUE",
              "submit from cron instead"),
      refused("noop_job noop_job_exit_code noop_job_exit_signal", "VALUE", "leave the job out"),
      honoured("use_x509userproxy", "BOOLEAN", "Set X509_USER_PROXY to where your proxy is; it is not copied",
               with([this](const std::string& text) { return truth_of(text); },
                    [this](bool wanted) { proc_.proxy = wanted ? usual_proxy() : ""; })),
      honoured("x509userproxy", "FILE", "The same, with this file", store(proc_.proxy)),
      refused("use_oauth_services use_scitokens scitokens_file", "VALUE",
              "credentials are not forwarded; name the file in `environment`"),
  };
}

Options ProcBuilder::process_commands() {
  Invocation& run = proc_.run;
  Labels& variables = proc_.job.launch.variables;
  const Handler set_program = [this, &run](const Given& given) -> Result<> {
    if (given.name == "executable") {
      return store(run.executable)(given);
    }
    if (!run.arguments.empty()) {
      return fail("the command has its own arguments, so leave `arguments` out");
    }
    run.executable = "/bin/sh";
    run.arguments = {"-c", given.value()};
    proc_.transfers_executable = false;
    return {};
  };
  const Handler set_getenv = effect([this](const Given& given) {
    const Result<bool> all = parse_boolean(without_comment(given.value()));
    proc_.getenv = all ? (*all ? "*" : "") : unquoted(given.value());
  });
  return {
      honoured("arguments args", "TEXT", "The program's arguments, in either syntax",
               store(run.arguments, parse_arguments)),
      honoured("executable shell", "FILE",
               "The program, which is not looked up on PATH; as shell, a command for /bin/sh", set_program),
      honoured("jar_files", "FILE,...", "In the java universe, more of the class path",
               store(proc_.jars, parse_file_list)),
      honoured("java_vm_args", "TEXT", "In the java universe, the options of java",
               store(proc_.java_options, parse_arguments)),
      honoured("checkpoint_exit_code", "N", "Start the program again, in place, whenever it exits with this code",
               store(run.restart_code, parse_exit_code)),
      honoured("environment env", "TEXT", "Its variables, in either syntax",
               with(parse_environment,
                    [&variables](const Labels& given) {
                      for (const auto& [name, value] : given) {
                        variables[name] = placeholders_as_pattern(value);
                      }
                    })),
      honoured("getenv", "LIST", "Pass on all of this shell's variables, or those that match", set_getenv),
      honoured("initialdir initial_dir iwd", "DIRECTORY", "Where it runs, and what its files are relative to",
               store(proc_.directory, without_placeholders)),
      honoured("input stdin", "FILE", "Its input (default: none)", store(run.input)),
      honoured("output stdout", "FILE", "Its output (default: discarded)", store(run.output)),
      honoured("error stderr", "FILE", "Its errors (default: discarded)", store(run.error)),
      honoured("log userlog", "FILE", "The job event log", store(proc_.log)),
      labelled("stream_input", "BOOLEAN",
               "Streams are in place, or with transfers on the node, where `allot logs` reads them", "stream_input"),
      labelled("stream_output", "BOOLEAN", "Likewise", "stream_output"),
      labelled("stream_error", "BOOLEAN", "Likewise", "stream_error"),
      labelled("run_as_owner", "BOOLEAN", "A job always runs as its owner", "run_as_owner"),
      warned("kill_sig remove_kill_sig hold_kill_sig kill_sig_timeout job_max_vacate_time want_graceful_removal",
             "VALUE", "a job gets SIGTERM, and SIGKILL after the site's kill_grace or its tier's grace"),
      warned("coresize core_size stack_size", "BYTES", "the limits of the submitting shell are passed on"),
      warned("want_io_proxy", "BOOLEAN", "there is no condor_chirp"),
      refused("remote_initialdir", "DIRECTORY", "use initialdir"),
  };
}

Options ProcBuilder::transfer_commands() {
  Invocation& run = proc_.run;
  const auto truth = [this](const std::string& text) { return truth_of(text); };
  return {
      honoured(
          "when_to_transfer_output", "WHEN",
          "Files come back whenever the program exits; ON_EXIT_OR_EVICT makes YES the default below",
          with([](const std::string& text) { return parse_choice(text, "on_exit_or_evict on_exit on_success never"); },
               [&run](std::size_t choice) { run.in_scratch = choice == 0; })),
      honoured("should_transfer_files", "WHEN",
               "With YES it runs in a directory of its own, and needs no shared disk; with IF_NEEDED or NO, in place",
               with([](const std::string& text) { return parse_choice(text, "yes true no false if_needed"); },
                    [&run](std::size_t choice) { run.in_scratch = choice <= 1; })),
      honoured("transfer_executable", "BOOLEAN", "Copy the program there", store(proc_.transfers_executable, truth)),
      honoured("transfer_input_files", "FILE,...", "Copy these files, folders and URLs there",
               store(run.inputs, parse_file_list)),
      honoured("transfer_output_files", "FILE,...", "Copy these back (default: new files)",
               store(run.outputs, parse_file_list)),
      honoured("transfer_output_remaps", "\"NAME=PATH;...\"", "Copy them to other places, or to URLs",
               store(run.remaps, parse_remaps)),
      honoured("preserve_relative_paths", "BOOLEAN", "Keep their directories", store(run.keeps_paths, truth)),
      labelled("copy_to_spool", "BOOLEAN", "With should_transfer_files = YES, it always is", "copy_to_spool"),
      labelled("skip_filechecks", "BOOLEAN", "Only the program and its directories are ever checked",
               "skip_filechecks"),
      warned("transfer_input transfer_output transfer_error", "BOOLEAN", "the streams go with should_transfer_files"),
      warned("max_transfer_input_mb max_transfer_output_mb", "N", "the limit is the same for every job"),
      warned("encrypt_input_files encrypt_output_files dont_encrypt_input_files dont_encrypt_output_files "
             "public_input_files",
             "FILE,...", "every transfer is encrypted"),
      refused("encrypt_execute_directory", "BOOLEAN", "scratch space is not encrypted"),
      honoured("output_destination", "URL", "Upload the output files beneath this",
               store(run.destination, parse_destination)),
      refused("transfer_plugins", "LIST", "URLs are read and written by curl"),
      warned("transfer_checkpoint_files", "FILE,...", "checkpoints stay where the job writes them"),
      refused("checkpoint_destination", "URL", "checkpoints stay where the job writes them"),
  };
}

Options ProcBuilder::policy_commands() {
  const auto policy = [this](bool usual, bool may_limit_time) -> Handler {
    return [=, this](const Given& given) { return apply_policy(given, usual, may_limit_time); };
  };
  const Handler leave_in_queue = [this](const Given& given) -> Result<> {
    if (!parse_boolean(without_comment(given.value())).value_or(false)) {
      return apply_policy(given, false, false);
    }
    proc_.remarks.labels[left_in_queue_label] = "true";
    return {};
  };
  return {
      honoured("periodic_remove", "EXPRESSION", "A limit on the run time; any other draws a warning",
               policy(false, true)),
      honoured("periodic_hold", "EXPRESSION", "Likewise", policy(false, true)),
      honoured("periodic_release", "EXPRESSION", "Draws a warning unless it is false", policy(false, false)),
      honoured("periodic_vacate", "EXPRESSION", "Likewise", policy(false, false)),
      honoured("on_exit_hold", "EXPRESSION", "Likewise", policy(false, false)),
      honoured("on_exit_remove", "EXPRESSION", "Draws a warning unless it is true", policy(true, false)),
      honoured("leave_in_queue", "BOOLEAN", "Once it has finished, condor_q -af and condor_rm still know its id",
               leave_in_queue),
      warned("periodic_hold_reason periodic_hold_subcode on_exit_hold_reason on_exit_hold_subcode", "EXPRESSION",
             "a job is only held on request"),
      warned("retry_until success_exit_code next_job_start_delay", "VALUE",
             "max_retries repeats after a growing pause, on any code but 0"),
      warned("retry_request_memory retry_request_memory_increase retry_request_memory_max", "SIZE",
             "every attempt has the same memory"),
      warned("job_lease_duration keep_claim_idle max_job_retirement_time", "SECONDS",
             "jobs outlive the daemons, and their tier says whether they yield"),
  };
}

}  // namespace allot::htcondor
