#include "common/model/validate.h"

#include <sys/resource.h>

#include <algorithm>
#include <csignal>
#include <set>

#include "common/model/limits.h"
#include "common/model/selector.h"
#include "common/model/transfer.h"
#include "common/model/try.h"
#include "common/text/host_list.h"
#include "common/text/lists.h"
#include "common/text/pattern.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot {

namespace {

Result<> check_bytes(std::size_t bytes, std::size_t most, std::string_view what) {
  if (bytes > most) {
    constexpr std::size_t megabyte = 1U << 20U;
    return fail("{} is too large: {} bytes, and the limit is {}", what, bytes,
                most >= megabyte ? fmt::format("{} MB", most / megabyte) : std::to_string(most));
  }
  return {};
}

Result<> check_text(std::string_view text, std::size_t most, std::string_view what) {
  if (text.contains('\0')) {
    return fail("{} contains a NUL byte", what);
  }
  return check_bytes(text.size(), most, what);
}

Result<> check_texts(const std::vector<std::string>& texts, std::size_t most, std::string_view what) {
  std::size_t bytes = 0;
  for (const std::string& text : texts) {
    TRY(check_text(text, most, what));
    bytes += text.size() + 1;
  }
  return check_bytes(bytes, most, what);
}

Result<> check_range(std::optional<std::int64_t> value, std::int64_t least, std::int64_t most, std::string_view what) {
  if (value && (*value < least || *value > most)) {
    return fail("{} must be from {} to {}, not {}", what, least, most, *value);
  }
  return {};
}

Result<> check_names(const std::vector<std::string>& names, std::string_view what) {
  for (const std::string& name : names) {
    if (name.empty()) {
      return fail("{} has an empty name", what);
    }
    TRY(validate_name(name, what));
  }
  return check_texts(names, limits::labels_bytes, what);
}

Result<> check_node_lists(const std::vector<std::string>& required, const std::vector<std::string>& excluded) {
  TRY(check_range(std::ssize(required) + std::ssize(excluded), 0, limits::host_names, "the number of named nodes"));
  std::set<std::string_view> needed;
  for (const std::string& name : required) {
    TRY(check_node_name(name));
    if (!needed.insert(name).second) {
      return fail("node {} is asked for twice", name);
    }
  }
  for (const std::string& name : excluded) {
    TRY(check_node_name(name));
    if (needed.contains(name)) {
      return fail("node {} is both asked for and excluded", name);
    }
  }
  return {};
}

Result<> check_spread(const Part& part) {
  TRY(check_range(part.tasks, 1, limits::tasks_per_part, "the number of tasks"));
  TRY(check_range(part.min_nodes, 1, limits::tasks_per_part, "the number of nodes"));
  TRY(check_range(part.max_nodes, 1, limits::tasks_per_part, "the number of nodes"));
  TRY(check_range(part.tasks_per_node, 1, limits::tasks_per_part, "the number of tasks a node"));
  TRY(check_node_lists(part.required_nodes, part.excluded_nodes));

  const std::uint32_t least = std::max<std::uint32_t>(part.min_nodes.value_or(1), part.required_nodes.size());
  const std::uint32_t most = part.max_nodes.value_or(limits::tasks_per_part);
  if (least > most) {
    return fail("the job needs at least {} and allows at most {}", counted(least, "node"), most);
  }
  if (least > part.tasks) {
    return fail({.cause = fmt::format("{} cannot spread over {} nodes", counted(part.tasks, "task"), least),
                 .remedy = "ask for at least one task a node"});
  }
  if (part.tasks_per_node) {
    const std::uint32_t nodes = (part.tasks - 1) / *part.tasks_per_node + 1;
    if (nodes < least || nodes > most) {
      return fail("{} at {} a node make {}, not {}", counted(part.tasks, "task"), *part.tasks_per_node,
                  counted(nodes, "node"), nodes < least ? least : most);
    }
  }
  return {};
}

Result<> check_gpus(const Part& part) {
  TRY(check_range(part.gpus.value, 0, limits::quantity, "the number of GPUs, in thousandths,"));
  if (part.gpus > one_gpu && part.gpus.value % one_gpu.value != 0) {
    return fail("{} GPUs is neither a whole number nor a fraction of one card", format_gpus(part.gpus));
  }
  if (part.gpus_per == Per::cpu || part.gpus_per == Per::gpu) {
    return fail("GPUs are counted for a node, for a task or in all");
  }
  if (!part.gpus && !part.gpu_model.empty()) {
    return fail("the job names the GPU model {} but asks for no GPU", in_quotes(part.gpu_model));
  }
  return validate_name(part.gpu_model, "the GPU model");
}

Result<> check_memory(const Part& part) {
  if (!part.memory) {
    return {};
  }
  TRY(check_range(part.memory->value, 1, limits::quantity, "memory, in megabytes,"));
  if (part.all_memory) {
    return fail("the job asks both for {} of memory and for all of it", format_size(*part.memory));
  }
  if (part.memory_per == Per::gpu && !part.gpus) {
    return fail("the job asks for memory for each GPU, but for no GPU");
  }
  // Every other way to count memory multiplies it by the tasks at most.
  const std::int64_t per_task = part.memory_per == Per::cpu   ? part.cpus_per_task.value
                                : part.memory_per == Per::gpu ? part.gpus.value / one_gpu.value
                                                              : 1;
  if (per_task > limits::quantity / part.memory->value) {
    return fail("a task may have at most {} of memory", format_size({limits::quantity}));
  }
  return {};
}

Result<> check_part(const Part& part) {
  TRY(check_spread(part));
  TRY(check_range(part.cpus_per_task.value, 1, limits::quantity, "the number of cpus"));
  TRY(check_gpus(part));
  TRY(check_memory(part));
  TRY(check_range(part.scratch.value, 0, limits::quantity, "scratch space, in megabytes,"));
  TRY(Selector::parse(part.selector));
  TRY(validate_name(part.queue, "the queue of a part"));
  if (part.widening != Widening::none && (!part.max_nodes || (part.gpus && part.gpus_per == Per::part))) {
    return fail("a job that takes more nodes where they are free must say how many at most, and count no GPUs in all");
  }
  return check_names(part.one_feature_of, "the list of features");
}

// Each part may be as large as these limits allow, but not all of them at once.
Result<> check_parts_together(const std::vector<Part>& parts) {
  std::size_t selectors = 0;
  std::size_t features = 0;
  std::int64_t nodes = 0;
  for (const Part& part : parts) {
    selectors += part.selector.size();
    features += summed(part.one_feature_of, [](const std::string& feature) { return feature.size() + 1; });
    nodes += std::ssize(part.required_nodes) + std::ssize(part.excluded_nodes);
    if (part.widening != Widening::none) {
      return fail("a job of several parts takes no more nodes than it needs");
    }
  }
  TRY(check_bytes(selectors, limits::selector_bytes, "the text of the selectors of all parts"));
  TRY(check_bytes(features, limits::labels_bytes, "the list of the features of all parts"));
  return check_range(nodes, 0, limits::host_names, "the number of nodes named by all parts");
}

Result<> check_pattern_text(std::string_view pattern, std::size_t most, std::string_view what) {
  TRY(check_text(pattern, most, what));
  return within(what, check_pattern(pattern));
}

Result<> check_variables(const Labels& variables) {
  std::size_t bytes = 0;
  for (const auto& [name, pattern] : variables) {
    if (name.empty() || name.contains('=') || name.contains('\0')) {
      return fail("{} cannot name a variable", in_quotes(name));
    }
    TRY(check_pattern_text(pattern, limits::environment_bytes, "the environment"));
    bytes += name.size() + pattern.size() + 2;
  }
  return check_bytes(bytes, limits::environment_bytes, "the environment");
}

Result<> check_run_files(const Labels& files) {
  constexpr std::size_t file_name_bytes = 255;
  for (const auto& [name, pattern] : files) {
    if (name.empty() || name == "." || name == ".." || name.contains('/') || name.size() > file_name_bytes) {
      return fail("{} cannot name a file of the job", in_quotes(name));
    }
    TRY(check_pattern_text(pattern, limits::labels_bytes, "a file of the job"));
  }
  return validate_labels(files, "the list of the job's files");
}

Result<> check_notes(const std::vector<Note>& notes) {
  std::size_t bytes = 0;
  for (const Note& note : notes) {
    if (note.path.empty()) {
      return fail("the path of a log file is empty");
    }
    TRY(check_pattern_text(note.path, limits::path_bytes, "the path of a log file"));
    TRY(check_pattern_text(note.text, limits::labels_bytes, "a log entry"));
    TRY(check_pattern_text(note.at_time_limit, limits::labels_bytes, "a log entry"));
    bytes += note.path.size() + note.text.size() + note.at_time_limit.size();
  }
  return check_bytes(bytes, limits::labels_bytes, "the list of log entries");
}

// A mail server may take what has a bar, a slash, a colon or a backquote for a command or a file.
bool is_mail_address(std::string_view word) {
  if (word.starts_with('<') && word.ends_with('>')) {
    word = word.substr(1, word.size() - 2);
  }
  const auto is_plain = [](std::string_view part) {
    return !part.empty() && !part.starts_with('-') && part.find_first_of("|/\\:;`!\"()<>[]@") == std::string_view::npos;
  };
  const std::size_t at = word.find('@');
  return is_plain(word.substr(0, at)) && (at == std::string_view::npos || is_plain(word.substr(at + 1)));
}

}  // namespace

Result<> validate_name(std::string_view name, std::string_view what) {
  return check_text(name, limits::name_bytes, what);
}

Result<> validate_mail_addresses(std::string_view list) {
  if (printable(list) != list || !std::ranges::all_of(words(list, ", "), is_mail_address)) {
    return fail(Error{.cause = fmt::format("{} is not a mail address", in_quotes(list)),
                      .remedy = "write it like amy or amy@example.org, with commas between several"});
  }
  return validate_name(list, "the mail address");
}

Result<> validate_labels(const Labels& labels, std::string_view what) {
  std::size_t bytes = 0;
  for (const auto& [name, value] : labels) {
    TRY(validate_name(name, what));
    bytes += name.size() + value.size() + 2;
  }
  return check_bytes(bytes, limits::labels_bytes, what);
}

Result<> validate_span(Duration span, std::string_view what) {
  if (span < Duration::zero() || span > std::chrono::days{limits::duration_days}) {
    return fail("{} must be between 0 and {} days", what, limits::duration_days);
  }
  return {};
}

Result<> validate_time(Time time, std::string_view what) {
  if (time < Time{} || time > latest_time) {
    return fail("{} must be between the years 1970 and 2199", what);
  }
  return {};
}

Result<> validate_signal(std::uint32_t signal) { return check_range(signal, 1, NSIG - 1, "a signal's number"); }

Result<> validate(const JobRef& ref) { return ref.indices ? validate(*ref.indices) : Result<>{}; }

Result<> validate(const std::vector<Dependency>& dependencies) {
  std::int64_t conditions = 0;
  for (const Dependency& dependency : dependencies) {
    if (dependency.any_of.empty()) {
      return fail("a dependency names no job");
    }
    conditions += std::ssize(dependency.any_of);
    for (const Condition& condition : dependency.any_of) {
      TRY(validate(condition.job));
      if (condition.delay != Duration{}) {
        TRY(validate_span(condition.delay, "the delay of a dependency"));
        if (condition.after == After::same_task) {
          return fail("a dependency on the same task of another array cannot have a delay");
        }
        if (dependency.any_of.size() > 1) {
          return fail("one of several alternatives cannot have a delay");
        }
      }
    }
  }
  return check_range(conditions, 0, limits::dependencies, "the number of dependencies");
}

Result<> validate(const Context& context) {
  TRY(check_texts(context.environment, limits::environment_bytes, "the environment"));
  TRY(check_range(context.umask, 0, 0777, "the umask"));
  TRY(check_range(std::ssize(context.limits), 0, RLIMIT_NLIMITS, "the number of soft limits"));
  for (const SoftLimit& limit : context.limits) {
    TRY(check_range(limit.resource, 0, RLIMIT_NLIMITS - 1, "the number of a soft limit"));
  }
  TRY(check_variables(context.variables));
  TRY(check_variables(context.optional_variables));
  return check_run_files(context.files);
}

Result<> validate(const Container& container) {
  constexpr std::int64_t most_mounts = 100;
  const auto check_inside = [](const std::string& path, std::string_view what) -> Result<> {
    TRY(check_text(path, limits::path_bytes, what));
    return path.empty() || path.starts_with('/') ? Result<>{} : fail("{}, {}, is not absolute", what, in_quotes(path));
  };
  TRY(check_text(container.image, limits::path_bytes, "the image's name"));
  TRY(check_inside(container.directory, "the directory in the container"));
  TRY(check_range(std::ssize(container.mounts), 0, most_mounts, "the number of mounts"));
  for (const Mount& mount : container.mounts) {
    TRY(check_text(mount.from, limits::path_bytes, "the source of a mount"));
    TRY(check_inside(mount.to, "the place of a mount"));
    if (mount.from.empty() || (mount.to.empty() ? mount.from : mount.to) == "/") {
      return fail("a mount needs a source, and a place other than /");
    }
  }
  return {};
}

Result<> validate(const Launch& launch) {
  if (launch.program == Program::command && (launch.arguments.empty() || launch.arguments.front().empty())) {
    return fail("the job has no command to run");
  }
  TRY(check_texts(launch.arguments, limits::command_bytes, "the command line"));
  TRY(check_text(launch.shell, limits::path_bytes, "the path of the shell"));
  TRY(check_text(launch.script_path, limits::path_bytes, "the path of the script"));
  TRY(check_text(launch.directory, limits::path_bytes, "the path of the working directory"));
  if (!launch.directory.starts_with('/')) {
    return fail("the working directory {} is not an absolute path", in_quotes(launch.directory));
  }
  if (launch.input.empty() || launch.output.empty()) {
    return fail("the path of the {} file is empty", launch.input.empty() ? "input" : "output");
  }
  TRY(check_pattern_text(launch.input, limits::path_bytes, "the path of the input file"));
  TRY(check_pattern_text(launch.output, limits::path_bytes, "the path of the output file"));
  TRY(check_pattern_text(launch.error, limits::path_bytes, "the path of the error file"));
  TRY(check_variables(launch.variables));
  if (launch.container) {
    TRY(validate(*launch.container));
    if (launch.container->image.empty()) {
      return fail({.cause = "the job has settings for a container, but no image", .remedy = "name one"});
    }
  }
  if (launch.warning) {
    TRY(validate_signal(launch.warning->signal));
    TRY(validate_span(launch.warning->before, "the time of the warning signal"));
  }
  TRY(launch.transfer ? validate(*launch.transfer) : Result<>{});
  return check_notes(launch.notes);
}

Result<> validate(const StepRequest& step) {
  TRY(check_range(step.tasks, 1, limits::tasks_per_part, "the number of tasks"));
  TRY(check_range(step.nodes, 1, limits::tasks_per_part, "the number of nodes"));
  TRY(check_range(step.tasks_per_node, 1, limits::tasks_per_part, "the number of tasks a node"));
  TRY(check_range(step.cpus_per_task.value_or(Cpus{1}).value, 1, limits::quantity, "the number of cpus"));
  TRY(check_range(step.most_nodes, step.nodes.value_or(1), limits::tasks_per_part, "the number of nodes"));
  TRY(check_range(step.gpus.value_or(Gpus{}).value, 0, limits::quantity, "the number of GPUs"));
  TRY(check_range(step.memory.value_or(Megabytes{1}).value, 1, limits::quantity, "the memory"));
  TRY(validate_name(step.name, "the step's name"));
  TRY(step.container ? validate(*step.container) : Result<>{});
  TRY(check_node_lists({}, step.rank_nodes));  // they may repeat
  return check_node_lists(step.required_nodes, step.excluded_nodes);
}

Result<> validate(const Demand& demand) {
  TRY(check_range(std::ssize(demand.parts), 1, limits::parts, "the number of parts of a job"));
  if (demand.parts.size() > 1) {
    TRY(check_parts_together(demand.parts));
  }
  for (const Part& part : demand.parts) {
    TRY(check_part(part));
  }
  if (demand.time_limit) {
    if (*demand.time_limit == Duration::zero()) {
      return fail({.cause = "a time limit of 0 leaves no time to run", .remedy = "leave it out to have none"});
    }
    TRY(validate_span(*demand.time_limit, "the time limit"));
  }
  std::vector<std::string> resources;
  for (const auto& [name, amount] : demand.counted) {
    TRY(check_range(amount, 1, limits::quantity, fmt::format("the amount of {}", in_quotes(name))));
    resources.push_back(name);
  }
  TRY(check_names(resources, "the list of counted resources"));
  TRY(validate_name(demand.tier, "the tier's name"));
  TRY(validate_name(demand.booking, "the booking's name"));
  TRY(check_names(demand.queues, "the list of queues"));
  return check_names(demand.modules, "the list of modules");
}

Result<> validate(const JobRequest& request) {
  TRY(validate_name(request.name, "the job's name"));
  TRY(validate_name(request.account, "the account's name"));
  TRY(validate(request.demand));
  if (request.array) {
    TRY(validate(request.array->indices));
    if (request.array->limit == 0U) {
      return fail("an array that may run 0 tasks at once would never start");
    }
  }
  if (request.begin) {
    TRY(validate_time(*request.begin, "the start time"));
  }
  TRY(validate_time(request.deadline.value_or(Time{}), "the deadline"));
  TRY(validate_span(request.least_time.value_or(std::chrono::minutes{1}), "the least time"));
  TRY(validate(request.dependencies));
  TRY(check_range(request.retries, 0, limits::tasks_per_part, "the number of retries"));
  if (request.requeue_on_silence && !request.requeue) {
    return fail("a job that may not start twice cannot be requeued on silence");
  }
  TRY(validate(request.launch));
  TRY(validate_mail_addresses(request.mail.address));
  TRY(check_range(std::ssize(request.mail.at_percent_of_limit), 0, 99, "the number of mails before the time limit"));
  for (const std::uint32_t percent : request.mail.at_percent_of_limit) {
    TRY(check_range(percent, 1, 99, "the percentage of the time limit at which to mail"));
  }
  return validate_labels(request.labels, "the list of the job's labels");
}

Result<> validate(const Submission& submission) {
  TRY(check_range(std::ssize(submission.jobs), 1, limits::jobs_per_submission, "the number of jobs submitted at once"));
  TRY(check_bytes(submission.payload.script.size(), limits::script_bytes, "the script"));
  TRY(validate(submission.payload.context));
  for (const JobRequest& request : submission.jobs) {
    TRY(validate(request));
  }
  return {};
}

}  // namespace allot
