#include "client/options/request_options.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "client/library/containers.h"
#include "client/library/context.h"
#include "client/library/sent_files.h"
#include "client/library/submission.h"
#include "client/options/job_refs.h"
#include "common/model/container_names.h"
#include "common/model/limits.h"
#include "common/model/selector.h"
#include "common/model/try.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/text/host_list.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot {
namespace {

Result<std::uint32_t> parse_retries(std::string_view text) {
  return static_cast<std::uint32_t>(TRY(parse_integer(text, 0, limits::tasks_per_part)));
}

Result<Cpus> parse_cpus(std::string_view text) {
  const std::uint32_t count = TRY(parse_count(text, 1));
  return Cpus{count};
}

Result<std::int32_t> parse_priority(std::string_view text) {
  using Range = std::numeric_limits<std::int32_t>;
  return static_cast<std::int32_t>(TRY(parse_integer(text, Range::min(), Range::max())));
}

Result<std::string> parse_directory(std::string_view text) { return path_from(TRY(current_directory()), text); }

Result<WarningSignal> parse_warning(std::string_view text) {
  const Words fields = split(text, '@');
  if (fields.size() != 2) {
    return fail({.cause = fmt::format("'{}' is not SIGNAL@DURATION", text), .remedy = "for example USR1@5m"});
  }
  const auto signal = static_cast<std::uint32_t>(TRY(parse_signal(fields[0])));
  const Duration before = TRY(parse_duration(fields[1]));
  return WarningSignal{.signal = signal, .before = before, .script_only = true};
}

Result<> set_mail_events(MailRequest& mail, std::string_view list) {
  mail = {.address = mail.address};
  for (const std::string& event : words(lower(list), ", ")) {
    const bool all = event == "all";
    if (!all && event != "begin" && event != "end" && event != "failure" && event != "fail" && event != "requeue" &&
        event != "none") {
      return fail({.cause = fmt::format("there is no event '{}'", event),
                   .remedy = "choose from begin, end, failure, requeue, all and none"});
    }
    mail.on_begin = mail.on_begin || all || event == "begin";
    mail.on_end = mail.on_end || all || event == "end";
    mail.on_failure = mail.on_failure || all || event.starts_with("fail");
    mail.on_requeue = mail.on_requeue || all || event == "requeue";
    mail.no_notices = mail.no_notices || event == "none";
  }
  return {};
}

Result<NotifyRequest> parse_notify_events(std::string_view list) {
  NotifyRequest notify;
  const Words events = words(lower(list), ", ");
  for (const std::string& event : events.empty() ? Words{""} : events) {
    if (event == "all") {
      notify = {.on_begin = true, .on_end = true, .on_failure = true, .on_requeue = true, .on_warning = true};
    } else if (event == "begin" || event == "start") {
      notify.on_begin = true;
    } else if (event == "end") {
      notify.on_end = true;
    } else if (event == "failure" || event == "fail") {
      notify.on_failure = true;
    } else if (event == "requeue") {
      notify.on_requeue = true;
    } else if (event == "warning") {
      notify.on_warning = true;
    } else if (event != "none") {
      return fail({.cause = fmt::format("there is no event {}", in_quotes(event)),
                   .remedy = "choose from begin, end, failure, requeue, warning, all and none"});
    }
  }
  return notify;
}

Result<> add_counted(Counts& counts, std::string_view list) {
  for (const std::string& item : words(list, ",")) {
    const std::size_t equals = item.find('=');
    const std::uint32_t count = equals == std::string::npos ? 1 : TRY(parse_count(item.substr(equals + 1), 1));
    counts[item.substr(0, equals)] = count;
  }
  return {};
}

Result<> add_label(Labels& labels, std::string_view text) {
  const std::size_t equals = text.find('=');
  if (equals == 0 || equals == std::string_view::npos) {
    return fail("'{}' is not NAME=TEXT", text);
  }
  labels[std::string{text.substr(0, equals)}] = text.substr(equals + 1);
  return {};
}

Handler store_file(std::string& pattern, std::string_view default_name) {
  return store(pattern, [default_name](const std::string& text) -> Result<std::string> {
    if (text.empty()) {
      return fail("the file name is empty");
    }
    return native_file_pattern(text, default_name);
  });
}

}  // namespace

Result<std::optional<Duration>> parse_time_limit(std::string_view text) {
  if (equal_ignoring_case(text, "none") || equal_ignoring_case(text, "unlimited")) {
    return std::nullopt;
  }
  const Duration limit = TRY(parse_duration(text));
  if (limit == Duration{}) {
    return fail({.cause = "a job cannot run in no time", .remedy = "for no limit, write none"});
  }
  return limit;
}

template <class Field, class Parse>
Handler RequestOptions::store_in_part(Field Part::* field, Parse parse) {
  return [this, field, parse](const Given& given) { return store(part().*field, parse)(given); };
}

Options RequestOptions::resources() {
  return section(
      "Resources",
      {
          honoured("-N --nodes", "N[-M]", "Spread the tasks over this many nodes (default: as few as possible)",
                   call(*this, &RequestOptions::set_nodes)),
          honoured("-n --tasks", "N", "Tasks in all (default: one a node)", call(*this, &RequestOptions::set_tasks)),
          honoured("--tasks-per-node", "N", "Tasks on each node", call(*this, &RequestOptions::set_tasks_per_node)),
          honoured("-c --cpus", "N", "Cpus for each task (default: 1)",
                   store_in_part(&Part::cpus_per_task, parse_cpus)),
          honoured("-m --memory --mem", "SIZE", "Memory on each node: 512M, 4G, or all", memory_per(Per::node)),
          honoured("--memory-per-cpu", "SIZE", "Memory for each cpu instead", memory_per(Per::cpu)),
          honoured("-g --gpus", "[MODEL:]N", "GPUs on each node; 0.5 shares a card", gpus_per(Per::node)),
          honoured("--gpus-per-task", "[MODEL:]N", "GPUs for each task instead", gpus_per(Per::task)),
          honoured("--scratch", "SIZE", "Room in $TMPDIR on each node", store_in_part(&Part::scratch, parse_megabytes)),
          honoured("--resource", "NAME[=N]", "So many of something that the site counts, such as a licence",
                   [this](const Given& given) { return add_counted(job.demand.counted, given.value()); }),
          honoured("--whole-nodes --exclusive", "", "Share no node with another job",
                   store_in_part(&Part::whole_nodes, [](const std::string&) { return Result<bool>{true}; })),
          honoured("-t --time", "DURATION", "End the job after this long: 90s, 2h, 28d, 1:30:00, or none",
                   store(job.demand.time_limit, parse_time_limit)),
      });
}

Options RequestOptions::placement() {
  return section(
      "Where",
      {
          honoured("--on", "SELECTOR", "Only on nodes that match: 'avx2 & gpu_memory>=24G'",
                   call(*this, &RequestOptions::add_selector)),
          honoured("--include", "NODES", "On these nodes, and on others if it needs more: g[01-04]",
                   store_in_part(&Part::required_nodes, expand_hosts)),
          honoured("--exclude", "NODES", "Not on these nodes", store_in_part(&Part::excluded_nodes, expand_hosts)),
          honoured("--one-of", "FEATURE,...", "All on nodes that share one of these, such as a switch",
                   store_in_part(&Part::one_feature_of, parse_names)),
          honoured("-q --queue", "NAME,...", "In this queue, or in whichever of several has room",
                   store(job.demand.queues, parse_names)),
          honoured("--tier", "NAME", "spare runs on what is idle, outside limits, and yields; urgent is for admins",
                   store(job.demand.tier)),
          honoured("--booking", "NAME", "Start only within this booking of yours", store(job.demand.booking)),
          honoured("--and", "", "Begin another part of the job, with nodes, tasks and a selector of its own",
                   effect([this](const Given&) { next_part(); })),
      });
}

Options RequestOptions::ordering() {
  return section(
      "In the queue",
      {
          honoured("--name", "NAME", "What listings call it (default: the script's name)", store(job.name)),
          honoured("--account", "PROJECT", "Charge this project of the share tree", store(job.account)),
          honoured("--priority", "N", "Higher goes first, among your own jobs", store(job.priority, parse_priority)),
          honoured("--begin", "WHEN", "Not before then: +2h, 18:00, tomorrow, 2027-01-05 08:00",
                   store(job.begin, [](const std::string& text) { return parse_time(text, wall_clock()); })),
          honoured("--after", "JOB,...", "Once these jobs have succeeded", after(After::success)),
          honoured("--after-failure", "JOB,...", "Once they have failed", after(After::failure)),
          honoured("--after-end", "JOB,...", "Once they have ended, well or not", after(After::end)),
          honoured("--after-start", "JOB,...", "Once they have started", after(After::start)),
          honoured("--after-each", "JOB,...", "Each task once the task with its index has succeeded",
                   after(After::same_task)),
          honoured("--label", "NAME=TEXT", "Keep a note with the job",
                   [this](const Given& given) { return add_label(job.labels, given.value()); }),
      });
}

Options RequestOptions::batch() {
  return section(
      "As a batch job",
      {
          honoured("-a --array", "INDICES", "Run once for each index: 1-100[:STEP][,...][%LIMIT]",
                   store(job.array, parse_array)),
          honoured("--hold", "", "Wait for `allot release`", assign(job.hold, true)),
          honoured("--singleton", "", "Wait for your earlier jobs of the same name", assign(job.singleton, true)),
          honoured("--retries", "N", "Run again after a failure, up to N times", store(job.retries, parse_retries)),
          honoured("--no-requeue", "", "Fail rather than start again if its node goes down",
                   assign(job.requeue, false)),
          honoured("--requeue-on-silence", "", "Start again if its node is unreachable, where it may still run",
                   assign(job.requeue_on_silence, true)),
          honoured("--signal", "SIGNAL@DURATION", "Signal the job this long before its time limit: USR1@5m",
                   store(job.launch.warning, parse_warning)),
          honoured("--mail", "EVENT,...",
                   "Send mail at its begin, end, failure or requeue; with none, not even notices",
                   [this](const Given& given) { return set_mail_events(job.mail, given.value()); }),
          honoured("--mail-to", "ADDRESS", "Send it there (default: to you)", store(job.mail.address)),
          honoured("--notify", "EVENT,...", "Post to the site's chat at its begin, end, failure, requeue or a warning",
                   store(job.notify, parse_notify_events)),
      });
}

Options RequestOptions::process() {
  return section(
      "Files and environment",
      {
          honoured("-o --output", "FILE",
                   "Write here (default: allot-%j.out). %j is the id, %a the array index, %x the name, %N the node and "
                   "%u the user",
                   store_file(job.launch.output, native_output_name)),
          honoured("-e --error", "FILE", "Write errors here (default: with the output)",
                   store_file(job.launch.error, native_error_name)),
          honoured("--input", "FILE", "Read standard input from here", store_file(job.launch.input, "")),
          honoured("--append", "", "Add to the files rather than replace them", assign(job.launch.append, true)),
          honoured("-C --chdir", "DIRECTORY", "Start there (default: here)",
                   store(job.launch.directory, parse_directory)),
          honoured("--send", "PATH", "Run in a directory of its own on the node, with a copy of this file or folder",
                   [this](const Given& given) { return add_sent_file(job.launch, given.value()); }),
          honoured("--fetch", "PATTERN", "Run in such a directory, and bring back what matches",
                   [this](const Given& given) { return add_fetch_pattern(job.launch, given.value()); }),
          honoured("--anywhere", "", "Run in such a directory only on a node that lacks this one",
                   effect([this](const Given& /*given*/) {
                     job.launch.transfer = job.launch.transfer.value_or(Transfer{.in_place = true});
                   })),
          honoured("--env", "NAME[=VALUE]", "Set a variable, or pass yours on", push(variables_)),
          honoured("--clean-env", "", "Pass on no variables but those of --env", assign(clean_environment_, true)),
          honoured("--container", "IMAGE", "Run in this image: a SIF file, a folder, or docker://NAME",
                   [this](const Given& given) {
                     return store(container_of(job.launch.container).image, parse_image)(given);
                   }),
          honoured("--mount", "FROM[:TO[:ro]]", "Show this file or folder of the node in the container too",
                   [this](const Given& given) -> Result<> {
                     container_of(job.launch.container).mounts.push_back(TRY(parse_mount(given.value())));
                     return {};
                   }),
      });
}

void RequestOptions::begin(JobRequest request) {
  job = std::move(request);
  variables_.clear();
  // A dialect's script has spoken for itself.
  counts_tasks_ = std::ranges::any_of(job.demand.parts, [](const Part& one) {
    return one.whole_nodes || one.tasks_per_node || one.tasks != one.min_nodes.value_or(1);
  });
}

Result<> RequestOptions::apply(const Options& options, std::span<const Given> given, Remarks& remarks) {
  part_ = 0;
  seen_ = {};
  seen_after_ = false;
  return apply_options(options, given, remarks);
}

Result<> RequestOptions::adjust(Context& context) const {
  if (clean_environment_) {
    drop_environment(context);
  }
  for (const std::string& assignment : variables_) {
    TRY(export_variable(context, assignment));
    if (job.launch.container || environment_variable(container_image_variable)) {
      keep_in_container(context, assignment.substr(0, assignment.find('=')));
    }
  }
  const auto fills_nodes = [](const Part& one) { return one.whole_nodes && one.cpus_per_task == Cpus{1}; };
  if (!counts_tasks_ && std::ranges::all_of(job.demand.parts, fills_nodes)) {
    give_mpirun_every_cpu(context);
  }
  return {};
}

Handler RequestOptions::memory_per(Per per) {
  return [this, per](const Given& given) -> Result<> {
    part().all_memory = per == Per::node && equal_ignoring_case(given.value(), "all");
    const Megabytes size = part().all_memory ? Megabytes{} : TRY(parse_size(given.value()));
    part().memory = size ? std::optional{size} : std::nullopt;
    part().memory_per = per;
    part().may_exceed_memory = false;
    return {};
  };
}

Handler RequestOptions::gpus_per(Per per) {
  return [this, per](const Given& given) -> Result<> {
    std::string count = given.value();
    if (const std::size_t colon = count.rfind(':'); colon != std::string::npos) {
      part().gpu_model = count.substr(0, colon);
      count.erase(0, colon + 1);
    }
    part().gpus = TRY(parse_gpus(count));
    part().gpus_per = per;
    return {};
  };
}

Handler RequestOptions::after(After moment) {
  return [this, moment](const Given& given) -> Result<> {
    if (!std::exchange(seen_after_, true)) {
      job.dependencies.clear();
    }
    std::vector<JobRef> others = TRY(parse_job_refs(given.values));
    for (JobRef& other : others) {
      job.dependencies.push_back({.any_of = {{.after = moment, .job = std::move(other)}}});
    }
    return {};
  };
}

Result<> RequestOptions::set_nodes(const std::string& range) {
  const std::size_t dash = range.find('-', 1);
  const std::uint32_t least = TRY(parse_positive(range.substr(0, dash)));
  const std::uint32_t most = dash == std::string::npos ? least : TRY(parse_positive(range.substr(dash + 1)));
  Part& spread = part();
  if (!seen_.tasks) {
    // Tasks that only followed from the nodes follow them still; a count that a script chose is kept.
    const std::uint64_t each = spread.tasks_per_node.value_or(1);
    const bool followed = spread.tasks == spread.min_nodes.value_or(1) * each;
    const std::uint64_t tasks = followed || spread.tasks_per_node ? least * each : std::max(spread.tasks, least);
    spread.tasks = TRY(parse_positive(std::to_string(tasks)));
  }
  spread.min_nodes = least;
  spread.max_nodes = most;
  return {};
}

Result<> RequestOptions::set_tasks(const std::string& count) {
  part().tasks = TRY(parse_positive(count));
  seen_.tasks = counts_tasks_ = true;
  return {};
}

Result<> RequestOptions::set_tasks_per_node(const std::string& count) {
  Part& spread = part();
  const std::uint32_t each = TRY(parse_positive(count));
  const std::uint64_t nodes = spread.min_nodes.value_or(1);
  if (!seen_.tasks && (spread.min_nodes || spread.tasks < each)) {
    spread.tasks = TRY(parse_positive(std::to_string(nodes * each)));
  }
  spread.tasks_per_node = each;
  counts_tasks_ = true;
  return {};
}

Result<> RequestOptions::add_selector(const std::string& text) {
  TRY(Selector::parse(text));
  part().selector = std::exchange(seen_.selector, true) ? both_selectors(part().selector, text) : text;
  return {};
}

void RequestOptions::next_part() {
  seen_ = {};
  if (++part_ == job.demand.parts.size()) {
    job.demand.parts.emplace_back();
  }
}

}  // namespace allot
