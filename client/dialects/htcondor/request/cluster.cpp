#include "client/dialects/htcondor/request/cluster.h"

#include <algorithm>

#include "client/dialects/htcondor/description/placeholders.h"
#include "client/dialects/htcondor/request/proc.h"
#include "client/library/context.h"
#include "common/model/limits.h"
#include "common/model/try.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot::htcondor {
namespace {

std::size_t bytes_of(const JobRequest& job) {
  constexpr std::size_t overhead = 32;
  std::size_t bytes = job.name.size() + job.demand.parts.front().selector.size() + job.launch.output.size() +
                      job.launch.error.size() + job.launch.input.size();
  for (const std::string& argument : job.launch.arguments) {
    bytes += argument.size() + overhead;
  }
  for (const Labels* labels : {&job.labels, &job.launch.variables}) {
    for (const auto& [name, value] : *labels) {
      bytes += name.size() + value.size() + overhead;
    }
  }
  for (const Note& note : job.launch.notes) {
    bytes += note.path.size() + note.text.size() + overhead;
  }
  return bytes;
}

// `globs` may have some that exclude: "PATH, MY_*, !MY_SECRET".
Context context_inheriting(const Words& globs) {
  Context context = capture_context();
  std::erase_if(context.environment, [&](const std::string& assignment) {
    const std::string name = lower(assignment.substr(0, assignment.find('=')));
    const auto admits = [&](const std::string& glob) { return glob_matches(lower(glob), name); };
    const auto excludes = [&](const std::string& glob) { return glob.starts_with('!') && admits(glob.substr(1)); };
    const auto is_exclusion = [](const std::string& glob) { return glob.starts_with('!'); };
    const bool wanted =
        std::ranges::any_of(globs, admits) || (!globs.empty() && std::ranges::all_of(globs, is_exclusion));
    return name != "allot_dir" && (!wanted || std::ranges::any_of(globs, excludes));
  });
  context.variables = {{"BATCH_SYSTEM", "HTCondor"},
                       {"_CONDOR_SCRATCH_DIR", "{tmp_dir}"},
                       {"TMP", "{tmp_dir}"},
                       {"TEMP", "{tmp_dir}"},
                       {"_CONDOR_SLOT", "slot1_{task}"},
                       {"_CONDOR_NPROCS", "{node_count}"},
                       {"_CONDOR_JOB_AD", "{run_dir}/job.ad"},
                       {"_CONDOR_MACHINE_AD", "{run_dir}/machine.ad"}};
  for (const std::string& name : words("OMP_NUM_THREADS OMP_THREAD_LIMIT MKL_NUM_THREADS OPENBLAS_NUM_THREADS "
                                       "NUMEXPR_NUM_THREADS JULIA_NUM_THREADS GOMAXPROCS CUBACORES ROOT_MAX_THREADS "
                                       "TF_NUM_THREADS TF_LOOP_PARALLEL_ITERATIONS PYTHON_CPU_COUNT")) {
    if (!find_variable(context, name)) {
      context.variables[name] = "{cpus}";
    }
  }
  context.files["machine.ad"] =
      "Name = \"slot1_{task}@{node}\"\nMachine = \"{node}\"\nCpus = {cpus}\nMemory = {memory_mb}\nGPUs = {gpus}\n";
  return context;
}

// The procs share this file, so it has the attributes that they share.
std::string job_ad_pattern(const std::vector<JobRequest>& jobs) {
  std::string pattern =
      "ClusterId = {batch}\nProcId = {batch_index}\nOwner = \"{user}\"\nNumJobStarts = {restarts}\n"
      "CpusProvisioned = {cpus}\nMemoryProvisioned = {memory_mb}\n";
  const auto add_if_shared = [&](std::string_view name, const auto& value_of) {
    const std::string value = value_of(jobs.front());
    if (!value.empty() && std::ranges::all_of(jobs, [&](const JobRequest& job) { return value_of(job) == value; })) {
      const std::string text =
          replaced(replaced(value, "$(Cluster)", cluster_placeholder), "$(Process)", process_placeholder);
      pattern += placeholders_as_pattern(fmt::format("{} = {}\n", name, text));
    }
  };
  add_if_shared("RequestCpus",
                [](const JobRequest& job) { return std::to_string(job.demand.parts.front().cpus_per_task.value); });
  add_if_shared("RequestMemory", [](const JobRequest& job) {
    const std::optional<Megabytes> memory = job.demand.parts.front().memory;
    return memory ? std::to_string(memory->value) : "";
  });
  for (const auto& label : jobs.front().labels) {
    if (const std::string& name = label.first; name.starts_with(attribute_mark)) {
      add_if_shared(name.substr(1),
                    [&](const JobRequest& job) { return job.labels.contains(name) ? job.labels.at(name) : ""; });
    }
  }
  return pattern;
}

class ClusterBuilder {
 public:
  explicit ClusterBuilder(bool checks_files) : procs_(macros_, checks_files) {}

  Result<Translation> translate(const Script& script, const Additions& additions) {
    predefine(script);
    TRY(read_description(script, additions, macros_, warnings_,
                         [this](const auto& statement, const auto& origin) { return queue(statement, origin); }));
    if (jobs_.empty()) {
      warnings_.push_back(script.name + " has only empty queue statements, so no job is queued");
      return Translation{.warnings = std::move(warnings_)};
    }
    warnings_.insert(warnings_.end(), procs_.warnings().begin(), procs_.warnings().end());
    warn_of_unused_lines();
    if (const auto& array = jobs_.front().array; jobs_.size() > 1 && array && array->limit && *array->limit < count_) {
      warnings_.emplace_back("max_materialize only limits each run of procs that differ in nothing but $(Process)");
    }
    for (JobRequest& job : jobs_) {
      job.labels["+TotalSubmitProcs"] = std::to_string(count_);
    }
    Payload payload{.script = std::string{starter_script}, .context = context_inheriting(words(*getenv_, ", ;"))};
    payload.context.files["job.ad"] = job_ad_pattern(jobs_);
    std::string name = base_name(jobs_.front().launch.arguments.front());
    return Translation{.submission = {.payload = std::move(payload), .jobs = std::move(jobs_)},
                       .default_name = std::move(name),
                       .warnings = std::move(warnings_)};
  }

 private:
  void predefine(const Script& script) {
    const Time now = wall_clock();
    const Labels values{{"Cluster", std::string{cluster_placeholder}},
                        {"ClusterId", std::string{cluster_placeholder}},
                        {"Node", std::string{node_placeholder}},
                        {"JobId", "$(Cluster).$(Process)"},
                        {"DOLLAR", "$"},
                        {"SUBMIT_FILE", script.name},
                        {"SUBMIT_TIME", std::to_string(whole_seconds(now.time_since_epoch()))},
                        {"YEAR", format_time(now, "%Y")},
                        {"MONTH", format_time(now, "%m")},
                        {"DAY", format_time(now, "%d")},
                        {"OPSYS", "LINUX"},
                        {"IsLinux", "true"},
                        {"IsWindows", "false"}};
    for (const auto& [name, value] : values) {
      macros_.predefine(name, value);
    }
    number_proc(std::string{process_placeholder}, "0");
  }

  void number_proc(const std::string& process, std::string step) {
    macros_.predefine("Process", process);
    macros_.predefine("ProcId", process);
    macros_.predefine("Step", std::move(step));
  }

  Result<> queue(const QueueStatement& statement, const std::string& origin) {
    if (count_ + std::uint64_t{statement.count} * statement.items.size() > limits::array_tasks) {
      return fail("{}: a cluster may have at most {} jobs", origin, limits::array_tasks);
    }
    for (const std::string& variable : statement.variables) {
      macros_.predefine(variable, "");
    }
    procs_.find_defined_commands();
    for (const QueueStatement::Item& item : statement.items) {
      for (std::size_t at = 0; at < item.values.size(); ++at) {
        macros_.predefine(statement.variables[at], item.values[at]);
      }
      macros_.predefine("ItemIndex", std::to_string(item.index));
      macros_.predefine("Row", std::to_string(item.index));
      TRY(queue_procs(statement.count));
    }
    std::ranges::for_each(statement.variables, [&](const std::string& variable) { macros_.forget(variable); });
    number_proc(std::string{process_placeholder}, "0");
    return {};
  }

  // As one array, unless that fails because something needs each proc's number now. Any other fault fails both ways.
  Result<> queue_procs(std::uint32_t count) {
    if (count > 1) {
      number_proc(std::string{process_placeholder}, count_ == 0 ? "$(Process)" : "$INT(Process)");
      if (Result<JobRequest> job = procs_.build()) {
        return add(std::move(*job), count);
      }
    }
    for (std::uint32_t step = 0; step < count; ++step) {
      number_proc(std::to_string(count_), std::to_string(step));
      TRY(add(TRY(procs_.build()), 1));
    }
    return {};
  }

  Result<> add(JobRequest job, std::uint32_t count) {
    if (count > 1 || procs_.running_limit()) {
      job.array = Array{.indices = {.strides = {{count_, count_ + count - 1}}}, .limit = procs_.running_limit()};
    }
    count_ += count;
    bytes_ += bytes_of(job);
    if (jobs_.size() == limits::jobs_per_submission || bytes_ > limits::message_bytes) {
      return fail({.cause = fmt::format("the cluster is too large, from proc {} on", count_ - count),
                   .remedy = "split it, or let procs differ only in $(Process) in their arguments and file names"});
    }
    if (job.demand.parts.front().tasks > 1 && count_ > 1) {
      return fail("a parallel job cannot have several procs; use one queue statement, and machine_count");
    }
    if (std::exchange(getenv_, procs_.inherited_variables()).value_or(procs_.inherited_variables()) !=
        procs_.inherited_variables()) {
      return fail("getenv must be the same for all the jobs of a file");
    }
    jobs_.push_back(std::move(job));
    return {};
  }

  void warn_of_unused_lines() {
    constexpr std::size_t most_warnings = 20;
    const Words known = option_names(procs_.commands());
    for (const auto& [key, definition] : macros_.definitions()) {
      if (!definition.used && warnings_.size() < most_warnings && std::ranges::count(known, key) == 0) {
        warnings_.push_back(fmt::format("{}: {} is no command, and is not used as a macro{}", definition.origin,
                                        in_quotes(definition.name), did_you_mean(key, known)));
      }
    }
  }

  Macros macros_;
  ProcBuilder procs_;
  std::vector<JobRequest> jobs_;
  std::uint32_t count_ = 0;
  std::size_t bytes_ = 0;
  std::optional<std::string> getenv_;
  Words warnings_;
};

}  // namespace

Result<Translation> translate(const Script& script, const Additions& additions, bool checks_files) {
  return ClusterBuilder{checks_files}.translate(script, additions);
}

}  // namespace allot::htcondor
