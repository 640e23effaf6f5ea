#include "client/commands/jobs/describe.h"

#include <array>
#include <set>
#include <utility>

#include "client/library/job_summary.h"
#include "client/library/shape.h"
#include "client/output/table.h"
#include "common/model/selector.h"
#include "common/options/option.h"
#include "common/text/host_list.h"
#include "common/text/lists.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot {
namespace {

// Lines of "Name  value", less those with no value.
class Facts {
 public:
  void add(std::string_view name, std::string_view value, Colour colour = Colour::plain) {
    if (!value.empty()) {
      table_.add({{name, Colour::bold}, {value, colour}});
    }
  }
  [[nodiscard]] std::string text() const { return table_.text(); }

 private:
  Table table_{{Column{}, Column{}}};
};

void add_if(Words& phrases, bool wanted, std::string phrase) {
  if (wanted) {
    phrases.push_back(std::move(phrase));
  }
}

std::string gpus_text(Gpus gpus) { return format_gpus(gpus) + (gpus == one_gpu ? " GPU" : " GPUs"); }
std::string cpus_text(Cpus cpus) { return counted(static_cast<std::uint64_t>(cpus.value), "cpu"); }
std::string time_text(std::optional<Time> time) { return time ? format_time(*time) : ""; }
std::string describe_part(const Part& part) {
  const auto per = [&](Per unit) -> std::string_view {
    constexpr std::array names{" a node", " a task", " a cpu", " a GPU", " in all"};
    return part.tasks == 1 && unit != Per::cpu && unit != Per::gpu ? "" : names.at(static_cast<std::size_t>(unit));
  };
  Words phrases;
  if (const std::uint32_t least = part.min_nodes.value_or(1); part.min_nodes || part.max_nodes) {
    phrases.push_back(part.max_nodes == least ? counted(least, "node")
                      : part.max_nodes        ? fmt::format("{} to {} nodes", least, *part.max_nodes)
                                              : "at least " + counted(least, "node"));
  }
  phrases.push_back((part.tasks == 1 ? "" : counted(part.tasks, "task") + " of ") + cpus_text(part.cpus_per_task));
  add_if(phrases, part.tasks > 1 && part.tasks_per_node, counted(part.tasks_per_node.value_or(1), "task") + " a node");
  add_if(phrases, part.memory.has_value(),
         fmt::format("{} of memory{}", format_size(part.memory.value_or(Megabytes{})), per(part.memory_per)));
  add_if(phrases, part.all_memory, "all memory");
  add_if(phrases, static_cast<bool>(part.gpus), fmt::format("{}{}", gpus_text(part.gpus), per(part.gpus_per)));
  add_if(phrases, !part.gpu_model.empty(), "of model " + part.gpu_model);
  add_if(phrases, static_cast<bool>(part.scratch), format_size(part.scratch) + " of scratch");
  add_if(phrases, part.whole_nodes, "whole nodes");
  add_if(phrases, !part.selector.empty(), fmt::format("on '{}'", part.selector));
  add_if(phrases, !part.required_nodes.empty(), "including " + compress_hosts(part.required_nodes));
  add_if(phrases, !part.excluded_nodes.empty(), "not on " + compress_hosts(part.excluded_nodes));
  add_if(phrases, !part.one_feature_of.empty(), "all on " + join(part.one_feature_of, " or all on "));
  return join(phrases, ", ");
}

std::string describe_held(const Resources& held) {
  Words phrases{cpus_text(held.cpus)};
  add_if(phrases, static_cast<bool>(held.memory), format_size(held.memory) + " of memory");
  add_if(phrases, static_cast<bool>(held.gpus), gpus_text(held.gpus));
  add_if(phrases, static_cast<bool>(held.scratch), format_size(held.scratch) + " of scratch");
  return join(phrases, ", ");
}

std::string percent_of(double part, double whole, std::string_view what) {
  return whole > 0 ? fmt::format(" ({:.0f}% of {})", 100 * part / whole, what) : "";
}

void add_use(Facts& facts, const TaskRow& row, Time now) {
  const Resources held = row.resources();
  const Consumption& used = row.used();
  const double seconds = in_seconds(row.elapsed(now));
  const Duration limit = row.time_limit().value_or(Duration{});
  facts.add("Run time",
            format_duration_roughly(row.elapsed(now)) + percent_of(seconds, in_seconds(limit), format_duration(limit)));
  if (used.cpu_time > Duration{}) {
    facts.add("Cpu time", format_duration_roughly(used.cpu_time) +
                              percent_of(in_seconds(used.cpu_time), seconds * static_cast<double>(held.cpus.value),
                                         cpus_text(held.cpus)));
  }
  if (used.peak_memory) {
    // To the megabyte where the reason has it too.
    const bool is_exact = row.view->outcome && row.view->outcome->ending == Ending::out_of_memory;
    facts.add("Peak memory", (is_exact ? format_size(used.peak_memory) : format_size_roughly(used.peak_memory)) +
                                 percent_of(static_cast<double>(used.peak_memory.value),
                                            static_cast<double>(held.memory.value), format_size(held.memory)));
  }
  if (used.gpu_time > Duration{}) {
    facts.add("GPU time",
              format_duration_roughly(used.gpu_time) +
                  percent_of(in_seconds(used.gpu_time), seconds * in_cards(held.gpus), gpus_text(held.gpus)));
  }
  if (const Duration idle = std::chrono::floor<std::chrono::seconds>(row.view->gpu_idle.value_or(Duration{}));
      idle > Duration{}) {
    facts.add("GPUs idle", "for " + format_duration_roughly(idle));
  }
  facts.add("GPU memory", used.peak_gpu_memory ? format_size_roughly(used.peak_gpu_memory) : "");
}

std::string describe_dependency(const Dependency& dependency) {
  constexpr std::array moments{"start", "success", "failure", "end", "same task"};
  return join(dependency.any_of, " or ", [&](const Condition& condition) {
    const std::string delay = condition.delay == Duration{} ? "" : format_duration(condition.delay) + " after ";
    return fmt::format("{}the {} of {}", delay, moments.at(static_cast<std::size_t>(condition.after)),
                       condition.job.text());
  });
}

void add_request(Facts& facts, const JobRequest& request) {
  facts.add("Asks for", describe(request.demand));
  if (request.array) {
    const std::optional<std::uint32_t> limit = request.array->limit;
    facts.add("Indices", request.array->indices.text() + (limit ? fmt::format(", {} at a time", *limit) : ""));
  }
  facts.add("Priority", request.priority == 0 ? "" : std::to_string(request.priority));
  facts.add("Not before", time_text(request.begin));
  for (const Dependency& dependency : request.dependencies) {
    facts.add("After", describe_dependency(dependency));
  }
  Words command;
  add_if(command, !request.launch.script_path.empty(), shell_quoted(request.launch.script_path));
  extend(command, transformed(request.launch.arguments, shell_quoted));
  facts.add("Command", join(command, " "));
  facts.add("Directory", request.launch.directory);
  if (const auto& transfer = request.launch.transfer) {
    facts.add("Sends", join(transfer->send, " ", [](const SentFile& file) { return shell_quoted(file.source); }));
    facts.add("Fetches", join(transfer->fetch, " ", [](const FetchedFiles& files) {
                return files.pick == Pick::new_files ? "(new files)" : shell_quoted(files.source);
              }));
  }
  if (const std::optional<Container>& container = request.launch.container) {
    facts.add("Container", container->image);
    for (const Mount& mount : container->mounts) {
      facts.add("Mount", fmt::format("{}{}{}", mount.from, mount.to.empty() ? "" : " at " + mount.to,
                                     mount.read_only ? ", read-only" : ""));
    }
  }
  for (const auto& [name, value] : request.labels) {
    facts.add("Label", fmt::format("{}={}", name, value));
  }
}

Words features_of(const Demand& demand) {
  std::set<std::string> features;
  for (const Part& part : demand.parts) {
    const Words named = Selector::parse(part.selector).value_or(Selector{}).feature_names();
    features.insert(named.begin(), named.end());
    features.insert(part.one_feature_of.begin(), part.one_feature_of.end());
  }
  return {features.begin(), features.end()};
}

}  // namespace

Colour colour_of(State state) {
  switch (state) {
    case State::pending:
    case State::held:
      return Colour::yellow;
    case State::running:
      return Colour::blue;
    case State::completed:
      return Colour::green;
    case State::failed:
      return Colour::red;
    case State::cancelled:
      return Colour::faint;
  }
  std::unreachable();
}

std::string describe(const Tally& tally) {
  Words phrases;
  for (const State state :
       {State::running, State::pending, State::held, State::completed, State::failed, State::cancelled}) {
    const std::uint32_t suspended = state == State::running ? tally.suspended : 0;
    const std::uint32_t count = tally.*counter_of(state) - suspended;
    add_if(phrases, count > 0, fmt::format("{} {}", count, name_of(state)));
    add_if(phrases, suspended > 0, fmt::format("{} suspended", suspended));
  }
  return join(phrases, ", ");
}

std::string describe(const Demand& demand) {
  Words phrases = transformed(demand.parts, describe_part);
  for (const auto& [name, count] : demand.counted) {
    phrases.push_back(fmt::format("{} of {}", count, name));
  }
  return join(phrases, "; and ");
}

std::string details_text(const TaskRow& row, bool whole_array, const AttemptTotals& attempts, Time now,
                         const std::string& steps) {
  const State state = whole_array ? row.listed->tally.state() : row.state();
  const bool has_run = !whole_array && row.view->run;
  Facts facts;
  facts.add("Job", whole_array ? fmt::format("{}", row.job().id) : row.id());
  facts.add("Name", row.request().name);
  facts.add("State", !whole_array && row.is_suspended() ? "suspended" : name_of(state), colour_of(state));
  facts.add("Tasks", whole_array ? describe(row.listed->tally) : "");
  facts.add("Reason", whole_array ? "" : row.reason());
  for (const std::string& notice : row.view->notices) {
    facts.add("Notice", "it " + notice, Colour::yellow);
  }
  facts.add("User", row.job().owner.name);
  facts.add("Queue", row.queue());
  facts.add("Tier", row.tier() == normal_tier ? "" : row.tier());
  facts.add("Account", row.account());
  add_request(facts, row.request());
  facts.add("Time limit", row.time_limit() ? format_duration(*row.time_limit()) : "none");
  if (has_run) {
    facts.add("Given", fmt::format("{} on {}", describe_held(row.resources()), compress_hosts(row.nodes())));
    facts.add("Output", output_path(row).value_or(""));
    facts.add("Errors", row.request().launch.error.empty() ? "" : output_path(row, Stream::error).value_or(""));
    const Attempt attempt = row.view->run->id.attempt;
    facts.add("Attempt", attempt == first_attempt ? "" : fmt::format("{}", attempt));
  }
  facts.add("Submitted", fmt::format("{} from {}", format_time(row.job().submitted), row.job().submit_host));
  facts.add("Started", time_text(whole_array ? row.listed->first_started : row.started()));
  facts.add("Ended", time_text(whole_array ? row.listed->finished : row.view->ended));
  if (has_run) {
    add_use(facts, row, now);
    facts.add("Steps", steps);
  }
  if (attempts.count > (has_run ? 1U : 0U)) {
    facts.add("In all",
              fmt::format("{}, with a run time of {} and a cpu time of {}", counted(attempts.count, "attempt"),
                          format_duration_roughly(attempts.run_time), format_duration_roughly(attempts.cpu_time)));
  }
  return facts.text();
}

Json request_json(const Submission& submission) {
  const JobRequest job = submission.jobs.empty() ? JobRequest{} : submission.jobs.front();
  const Totals totals = totals_of(job.demand);
  return Json::object({
      {"name", unless_empty(job.name)},
      {"jobs", summed<std::uint64_t>(submission.jobs, &JobRequest::task_count)},
      {"nodes", totals.nodes},
      {"cpus", totals.cpus.value},
      {"memory_mb", totals.memory ? Json(totals.memory->value) : Json()},
      {"gpus", in_cards(totals.gpus)},
      {"time_limit_s", json_of(job.demand.time_limit)},
      {"array_limit", job.array ? job.array->limit : std::nullopt},
      {"queue", unless_empty(join(job.demand.queues, ","))},
      {"hold", job.hold},
      {"features", features_of(job.demand)},
  });
}

std::string request_text(const Submission& submission) {
  Facts facts;
  facts.add("Jobs", std::to_string(summed<std::uint64_t>(submission.jobs, &JobRequest::task_count)));
  if (!submission.jobs.empty()) {
    const JobRequest& job = submission.jobs.front();
    facts.add("Name", job.name);
    facts.add("Queue", join(job.demand.queues, " or "));
    facts.add("Tier", job.demand.tier);
    facts.add("Account", job.account);
    add_request(facts, job);
    facts.add("Time limit", job.demand.time_limit ? format_duration(*job.demand.time_limit) : "");
    facts.add("Modules", join(job.demand.modules, " "));
    facts.add("State", job.hold ? "held" : "");
  }
  return facts.text();
}

}  // namespace allot
