#include <algorithm>
#include <set>

#include "client/commands/entries.h"
#include "client/commands/jobs/describe.h"
#include "client/commands/jobs/step_listing.h"
#include "client/library/jobs.h"
#include "client/library/objects.h"
#include "client/library/windows.h"
#include "client/options/job_refs.h"
#include "client/options/past_time.h"
#include "client/options/states.h"
#include "client/output/json_array.h"
#include "client/output/table.h"
#include "client/output/timeline.h"
#include "common/model/try.h"
#include "common/protocol/unknown_job.h"
#include "common/system/host.h"
#include "common/text/host_list.h"
#include "common/text/lists.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot {
namespace {

// Empty for a short pause in their work, unless the site already minds it.
std::string idle_note(const TaskView& task) {
  const Duration idle = std::chrono::floor<std::chrono::seconds>(task.gpu_idle.value_or(Duration{}));
  const Duration least = task.notices.empty() ? std::chrono::minutes{1} : std::chrono::seconds{1};
  return idle < least ? "" : "GPUs idle for " + format_duration_roughly(idle);
}

// A few lines on the caller's own jobs, one for each at most.
class OwnNotices {
 public:
  explicit OwnNotices(Uid caller) : caller_(caller) {}

  void add(const JobView& job) {
    const auto task = std::ranges::find_if(job.tasks, [](const TaskView& one) { return !one.notices.empty(); });
    if (job.job.owner.uid == caller_ && task != job.tasks.end() && std::exchange(last_, job.job.id) != job.job.id &&
        ++count_ <= most_shown) {
      lines_.push_back(
          fmt::format("Job {} {}", job.job.task_name(task->tasks.front()), join(task->notices, "; and it ")));
    }
  }

  [[nodiscard]] Words lines() const {
    Words all = lines_;
    if (count_ > most_shown) {
      all.push_back(fmt::format("`allot events` has the notices of {} more", count_ - most_shown));
    }
    return all;
  }

 private:
  static constexpr std::size_t most_shown = 5;

  Uid caller_;
  JobId last_{};
  std::size_t count_ = 0;
  Words lines_;
};

void print_footer(Words notices, const api::ClusterInfo& cluster) {
  const std::vector<Window> windows = windows_of(cluster);
  extend(notices, transformed(windows, &Window::notice));
  print_text(notices.empty() ? "" : "\n");
  for (const std::string& notice : notices) {
    print_line("{}", painted(printable(notice), Colour::yellow));
  }
  if (const Words timeline = timeline_of(windows, cluster.now); !timeline.empty()) {
    print_line("\n{}", join(timeline, "\n"));
  }
}

class JobTable {
 public:
  explicit JobTable(Time now) : now_(now) {}

  void add_task(const TaskRow& row) {
    Words notes{compress_hosts(row.nodes()), row.reason(), idle_note(*row.view)};
    std::erase(notes, "");
    add(row, row.id(), row.state(), row.started() ? std::optional{row.elapsed(now_)} : std::nullopt, join(notes, ": "));
  }

  void add_waiting(const WaitingJob& job) {
    add({.id = std::to_string(std::to_underlying(job.id)),
         .name = job.name,
         .user = job.user,
         .state = {name_of(job.state), colour_of(job.state)},
         .limit = job.time_limit,
         .held = job.asked,
         .tier = job.tier,
         .note = job.reason});
  }

  void add_array(const JobView& job) {
    const TaskView asked;
    const TaskRow row{.listed = &job, .view = &asked};
    const auto waiting = std::ranges::find(job.tasks, job.tally.state(), &TaskView::state);
    const bool is_stuck = job.tally.state() == State::pending && waiting != job.tasks.end() && !waiting->reason.empty();
    const auto idlest = std::ranges::max_element(job.tasks, {}, &TaskView::gpu_idle);
    const std::string idle = idlest == job.tasks.end() ? "" : idle_note(*idlest);
    add(row, fmt::format("{}_[{}]", job.job.id, job.job.request.array->indices.text()), job.tally.state(),
        job.first_started ? std::optional{job.finished.value_or(now_) - *job.first_started} : std::nullopt,
        describe(job.tally) + (is_stuck ? ": " + waiting->reason : "") +
            (idle.empty() ? "" : fmt::format("; {}: {}", job.job.task_name(idlest->tasks.front()), idle)));
  }

  [[nodiscard]] const Table& table() const { return table_; }

 private:
  struct Line {
    std::string_view id;
    std::string_view name;
    std::string_view user;
    Cell state;
    std::optional<Duration> elapsed;
    std::optional<Duration> limit;
    Resources held;
    std::string_view tier;
    std::string_view note;
  };

  void add(const TaskRow& row, const std::string& id, State state, std::optional<Duration> elapsed,
           const std::string& note) {
    add({.id = id,
         .name = row.request().name,
         .user = row.job().owner.name,
         .state = {row.is_suspended() ? "suspended" : name_of(state), colour_of(state)},
         .elapsed = elapsed,
         .limit = row.time_limit(),
         .held = row.resources(),
         .tier = row.tier() == normal_tier ? "" : row.tier(),
         .note = note});
  }

  void add(const Line& line) {
    const auto& [id, name, user, state, elapsed, limit, held, tier, note] = line;
    table_.add(
        {id, name, user, state,
         elapsed ? format_duration_roughly(std::chrono::floor<std::chrono::seconds>(std::max(*elapsed, Duration{})))
                 : "-",
         limit ? format_duration_roughly(*limit) : "", std::to_string(held.cpus.value),
         held.memory ? format_size_roughly(held.memory) : "", held.gpus ? format_gpus(held.gpus) : "", tier, note});
  }

  Time now_;
  Table table_{{
      {.title = "ID", .longest = 24},
      {.title = "NAME", .longest = 28},
      {.title = "USER"},
      {.title = "STATE"},
      {.title = "TIME", .align = Align::right},
      {.title = "LIMIT", .align = Align::right, .optional = true},
      {.title = "CPUS", .align = Align::right},
      {.title = "MEMORY", .align = Align::right, .optional = true},
      {.title = "GPUS", .align = Align::right, .optional = true},
      {.title = "TIER", .optional = true},
      {.title = "NODES OR REASON"},
  }};
};

class StatusCommand : public Command {
  Usage usage() override {
    return {
        .operands = "[JOB...]",
        .description =
            "It lists those that wait or run, with an array on one line. Named jobs are listed in any "
            "state, and a single one in detail, with what it used of what it asked for.",
        .options =
            {
                honoured("-a --all", "", "Finished jobs too", assign(query_.finished_since, Time{})),
                honoured("--since", "TIME",
                         "Also those that finished since this time, such as 2h, yesterday or 2027-01-05",
                         store(query_.finished_since,
                               [](const std::string& text) { return parse_past_time(text, wall_clock()); })),
                honoured("-u --user", "USER,...", "Only these users' jobs", append(query_.users)),
                honoured("--name", "NAME", "Only jobs of this name", push(query_.names)),
                honoured("--state", "STATE,...", "Only pending, held, running, completed, failed or cancelled tasks",
                         store(states_, parse_states)),
                honoured("--tasks", "", "A line for each task of an array that has started", assign(tasks_, true)),
                honoured("--steps", "", "List the steps of those jobs, as naming one such as 12.0 does",
                         assign(steps_, true)),
                honoured("--json", "", "Print JSON, an object for each task", assign(json_, true)),
            },
        .examples = {{"allot status --user $USER"},
                     {"allot status 12", "All about one job"},
                     {"allot status 12 --state failed", "Which tasks of an array failed"}}};
  }

  Result<int> run(const CommandLine& line) override {
    Words operands = line.operands;
    const std::vector<StepRef> steps = take_step_refs(operands);
    query_.jobs = TRY(parse_job_refs(operands));
    if (steps_ || !steps.empty()) {
      return list_steps(steps);
    }
    if (query_.jobs.empty() && !query_.finished_since && std::ranges::any_of(states_, is_final)) {
      query_.finished_since = Time{};
    }
    TRY(json_ ? print_json() : print_for_people());
    for (const JobRef& job : unknown_) {
      complain(unknown_job(job, pruned_.contains(job)).line());
    }
    return unknown_.empty() ? 0 : 1;
  }

  Result<int> list_steps(const std::vector<StepRef>& named) {
    if (!states_.empty()) {
      return bad_usage("--state is for jobs, and not for steps");
    }
    const std::vector<StepRef> missing = TRY(print_steps(client_, query_, named, json_));
    for (const StepRef& step : missing) {
      complain(fmt::format("there is no step {}", step.text()));
    }
    return missing.empty() ? 0 : 1;
  }

  [[nodiscard]] bool is_wanted(State state) const {
    if (!states_.empty()) {
      return states_.contains(state);
    }
    return !is_final(state) || query_.finished_since || !query_.jobs.empty();
  }

  // In the order of their ids. The master gives the second kind only if it is asked to be brief.
  Result<> for_each_job(const std::function<Result<>(const JobView&)>& visit,
                        const std::function<void(const WaitingJob&)>& visit_waiting = {}) {
    query_.brief = visit_waiting != nullptr;
    return for_each_page(client_, query_, [&](const api::JobPage& page) -> Result<> {
      extend(unknown_, page.unknown);
      pruned_.insert(page.pruned.begin(), page.pruned.end());
      auto waiting = page.waiting.begin();
      const auto visit_waiting_before = [&](JobId job) {
        for (; waiting != page.waiting.end() && waiting->id < job; ++waiting) {
          visit_waiting(*waiting);
        }
      };
      for (const JobView& job : page.jobs) {
        visit_waiting_before(job.job.id);
        TRY(visit(job));
      }
      visit_waiting_before(past_every_task);
      return {};
    });
  }

  void for_each_wanted(const JobView& job, Rows rows, const std::function<void(const TaskRow&)>& visit) const {
    for_each_row(job, rows, [&](const TaskRow& row) {
      if (is_wanted(row.state())) {
        visit(row);
      }
    });
  }

  Result<> print_json() {
    JsonArray array;
    TRY(for_each_job([&](const JobView& job) {
      for_each_wanted(job, Rows::per_task, [&](const TaskRow& row) { array.add(job_shape()(summary_of(row))); });
      return Result<>{};
    }));
    array.finish();
    return {};
  }

  Result<> print_for_people() {
    const api::ClusterInfo cluster = TRY(client_.call(api::DescribeCluster{}));
    const bool by_task = tasks_ || !states_.empty() ||
                         std::ranges::any_of(query_.jobs, [](const JobRef& job) { return job.indices.has_value(); });
    const bool in_detail = query_.jobs.size() == 1 && !tasks_ && states_.empty();
    query_.detail = by_task ? api::Detail::tasks : api::Detail::summary;
    std::set<JobId> named;
    std::ranges::transform(query_.jobs, std::inserter(named, named.end()), &JobRef::id);

    JobTable jobs{cluster.now};
    OwnNotices notices{cluster.caller.uid};
    const auto show = [&](const JobView& job) -> Result<> {
      const bool whole_array = job.job.request.array && !by_task && (named.empty() || named.contains(job.job.id));
      const bool one_task = job.tasks.size() == 1 && job.tasks.front().tasks.task_count() == 1;
      if (in_detail && whole_array) {
        const TaskView asked;
        print_text(details_text({.listed = &job, .view = &asked}, true, {}, cluster.now));
      } else if (in_detail && one_task) {
        const TaskRow row{.listed = &job, .view = &job.tasks.front(), .tasks = job.tasks.front().tasks};
        const AttemptTotals attempts = TRY(EarlierAttempts{client_}.totals_with(row, cluster.now));
        print_text(details_text(row, false, attempts, cluster.now, TRY(describe_steps(client_, row))));
      } else if (whole_array) {
        jobs.add_array(job);
        notices.add(job);
      } else {
        for_each_wanted(job, Rows::folded, [&](const TaskRow& row) { jobs.add_task(row); });
        notices.add(job);
      }
      return {};
    };
    TRY(for_each_job(show, [&](const WaitingJob& job) {
      if (is_wanted(job.state)) {
        jobs.add_waiting(job);
      }
    }));
    if (!jobs.table().empty()) {
      jobs.table().print();
    } else if (query_.jobs.empty() && is_terminal(stdout)) {
      print_line("No jobs{}.", query_.finished_since ? "" : " wait or run; --all lists the finished ones");
    }
    print_footer(notices.lines(), cluster);
    return {};
  }

  Client client_;
  api::ListJobs query_;
  std::set<State> states_;
  std::vector<JobRef> unknown_;
  std::set<JobRef> pruned_;
  bool tasks_ = false;
  bool steps_ = false;
  bool json_ = false;
};

}  // namespace

CommandEntry status_command() { return command<StatusCommand>("status", "List jobs"); }

}  // namespace allot
