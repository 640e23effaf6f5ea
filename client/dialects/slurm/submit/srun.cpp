#include <algorithm>
#include <array>
#include <cstring>

#include "client/dialects/slurm/command.h"
#include "client/dialects/slurm/submit/file_names.h"
#include "client/dialects/slurm/submit/progress.h"
#include "client/dialects/slurm/submit/step_options.h"
#include "client/dialects/slurm/submit/task_wrappers.h"
#include "client/dialects/slurm/submit/variables.h"
#include "client/library/jobs.h"
#include "client/library/submission.h"
#include "client/output/console.h"
#include "client/steps/allocation.h"
#include "client/steps/foreground.h"
#include "common/model/limits.h"
#include "common/model/try.h"
#include "common/steps/ranks.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/text/host_list.h"
#include "common/text/lists.h"
#include "common/text/pattern.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot::slurm {
namespace {

// Options that shape a job, and so come too late inside one.
const Option too_late_for_a_step{
    .names =
        "-p --partition -A --account -b --begin -d --dependency -H --hold --nice --priority --signal --mail-type "
        "--mail-user -C --constraint -L --licenses --tmp --mincpus --ntasks-per-gpu --cpus-per-gpu --mem-per-gpu "
        "--deadline --time-min -q --qos --reservation"};
// Those that only srun reads, and that no job is given.
constexpr auto own_variables =
    std::to_array<std::pair<const char*, const char*>>({{"SRUN_CPUS_PER_TASK", "--cpus-per-task"},
                                                        {"SRUN_INPUT", "--input"},
                                                        {"SRUN_OUTPUT", "--output"},
                                                        {"SRUN_ERROR", "--error"},
                                                        {"SRUN_EXPORT_ENV", "--export"}});
// Inside a job most SLURM_* variables describe it. Only these are still meant as options.
const Option inherited_by_a_step{
    .names =
        "--label --kill-on-bad-exit --mpi --unbuffered --export --open-mode --exact --overlap --whole "
        "--overcommit --cpu-bind --distribution --hint --threads-per-core --task-prolog --task-epilog --verbose"};

std::string failure_of_task(std::uint32_t rank, const std::string& node, const Outcome& outcome) {
  const std::string what = outcome.ending == Ending::out_of_memory ? "Out Of Memory: " + outcome.reason()
                           : outcome.signal
                               ? fmt::format("{} ({})", ::strsignal(*outcome.signal), signal_name(*outcome.signal))
                               : fmt::format("Exited with exit code {}", outcome.exit_code.value_or(1));
  return fmt::format("error: {}: task {}: {}", node, rank, what);
}

class Srun : public SlurmCommand {
  Usage usage() override {
    return {.operands = "executable [args...]",
            .description =
                "Inside a job it starts tasks on that job's nodes; elsewhere it first waits for a job of its own. MPI "
                "programs need no --mpi. Several commands, each with its options and with \":\" between them, make one "
                "step.",
            .syntax = {.stops_at_operand = true},
            .reads_directives = true,
            .options = table(),
            .examples = {{"srun -N 2 -n 64 ./mpi_program"}, {"srun --gres gpu:1 --pty bash", "A shell on a node"}}};
  }

  Options table() {
    const auto parse_flag = [](const std::string& text) { return parse_boolean(text.empty() ? "1" : text); };
    const Options tasks{
        honoured("-o --output", "FILE", "Write here; %t is the task and %s the step", store(output_)),
        honoured("-e --error", "FILE", "Write errors here (default: with --output)", store(error_)),
        honoured("-i --input", "FILE|all|none|TASK", "Read from here, or give srun's input to these", store(input_)),
        honoured("--open-mode", "append|truncate", "Add to the files, or replace them",
                 store(step_.append, parse_appends)),
        honoured("-l --label", "", "Put the task's rank before each line", assign(step_.label, true)),
        honoured("-u --unbuffered", "", "Do not wait for a line to be whole", assign(step_.unbuffered, true)),
        honoured("--pty", "", "Give the first task a terminal", assign(step_.terminal, true)),
        honoured("--mpi", "TYPE", "none, or any other for both PMI and PMIx", store(mpi_)),
        honoured("--multi-prog", "", "The command is a file with a program for each rank", assign(multi_prog_, true)),
        honoured("-K --kill-on-bad-exit", "[0|1]", "End all tasks when one fails",
                 store(step_.kill_on_bad_exit, parse_flag)),
        honoured("-W --wait", "SECONDS", "End the other tasks this long after the first has", store_count(wait_)),
        honoured("--jobid", "JOB", "Run in this job of yours", store(named_job_, parse_job_id)),
        always("--het-group", "N,...", "Run in these components of a heterogeneous job (default: the first)"),
        honoured("--task-prolog", "PROGRAM", "Run this before each task; it may print export and unset lines",
                 store(task_prolog_)),
        honoured("--task-epilog", "PROGRAM", "Run this after each task", store(task_epilog_)),
        honoured("-E --preserve-env", "", "Leave SLURM_NTASKS and SLURM_NNODES as the job's", assign(preserve_, true)),
        honoured("-I --immediate", "[SECONDS]", "Give up if the job or the step has not started by then",
                 store(timeout_, parse_immediate)),
        honoured("--test-only", "", "Only ask whether the job would be accepted, and how soon it could start",
                 assign(test_only_, true)),
        honoured("-Q --quiet", "", "Say nothing of waiting, or of tasks that fail", assign(step_.quiet, true)),
        always("-X --disable-status --quit-on-interrupt", "", "Pass the first Ctrl-C on to the tasks"),
        unheeded("--accel-bind", "HOW", "only --gpus-per-task binds tasks to devices", "accel_bind"),
        honoured("-v --verbose", "", "Say what it asks for, and where the tasks go",
                 effect([this](const Given&) { ++verbosity_; })),
        warned("-T --threads", "N", "tasks are started without threads"),
        warned("--msg-timeout", "SECONDS", "srun waits for the daemons for as long as it takes"),
        warned("--slurmd-debug", "LEVEL", "a worker's log is on its node"),
        refused("--prolog --epilog", "PROGRAM", "run it before or after srun"),
        refused("--bcast --bcast-exclude --compress --send-libs", "[VALUE]", "programs are not copied to nodes"),
        refused("-Z --no-allocate", "", "tasks run only inside a job"),
    };
    return job_.table() + section("The tasks", own_.table() + tasks) + job_.environment_table() + about();
  }

  Result<int> execute(const CommandLine& line) override {
    const Options options = table();
    std::vector<Given> given = options_from_environment("SLURM_", options);
    const std::optional<JobId> enclosing = enclosing_task();
    if (enclosing || line.find("--jobid") != nullptr) {
      std::erase_if(given, [](const Given& use) { return !inherited_by_a_step.is_called(use.name); });
    }
    for (const auto& [variable, name] : own_variables) {
      if (const auto value = environment_variable(variable); value && !value->empty()) {
        given.push_back({.name = name, .values = {*value}, .origin = variable});
      }
    }
    lines_ = TRY(split_between_commands(line, options));
    components_ = components_of({}, given, lines_);
    TRY(job_.apply(options, components_));
    if (mpi_ == "list") {
      print_line("MPI plugin types are...\n\tnone\n\tpmi2\n\tpmix");
      return 0;
    }
    if (lines_.back().operands.empty() && !test_only_) {
      return fail("No command given to execute");
    }
    const std::optional<JobId> task = named_job_ ? std::optional{TRY(task_named(*named_job_))} : enclosing;
    return task && !test_only_ ? run_inside(*task) : run_as_job(lines_.front().operands);
  }

  Result<int> run_as_job(const Words& command) {
    Launch& launch = job_.job.launch;
    launch.program = Program::allocation;
    launch.arguments = command;
    JobOptions of_step = job_;  // as given, before the job is shaped
    TRY(own_.shape_job(job_));
    Translation translation = TRY(job_.translate(command.empty() ? "srun" : job_name_for_program(command.front())));
    tell_options(job_, components_, verbosity_);
    if (test_only_) {
      return tell_forecast(client_, std::move(translation));
    }
    TRY(prepare_step(command, false));
    Result<Allocation> allocation = submit_allocation(&dialect(), std::move(translation));
    if (!allocation) {
      return fail(in_slurms_words(allocation.error(), "Unable to allocate resources"));
    }
    QueuedJob queued{allocation->id(), step_.quiet};
    TRY(within("Unable to allocate resources", allocation->await_start(timeout_, [&] { queued.begin_waiting(); })));
    queued.end_waiting();
    const Run& run = allocation->run();
    if (verbosity_ > 0) {
      complain(fmt::format("jobid {}: {} on {}", allocation->id(), counted(run.total().cpus.value, "cpu"),
                           compress_hosts(run.node_names())));
    }
    of_step.tasks_in_all = job_.tasks_in_all;
    TRY(lines_.size() > 1 ? fill_components(allocation->job().request, run) : own_.fill_whole_job(step_, of_step, run));
    add_task_hooks();
    return TRY(allocation->run_step(step_)).shell_status();
  }

  Result<> fill_components(const JobRequest& job, const Run& run) {
    const std::vector<StepComponent> components =
        TRY(step_components(lines_, lines_.size() > 1 ? job_.shapes : std::vector{job_.shape}, job, run));
    if (components.size() == 1) {
      JobOptions within_job = job_;
      within_job.shape = job.launch.names_parts ? within_component(components.front(), job, run) : job_.shape;
      if (const auto cpus = within_job.shape.cpus_per_task) {
        step_.variables["SLURM_CPUS_PER_TASK"] = std::to_string(*cpus);
      }
      return own_.fill_inside(step_, within_job, run, !job.launch.names_parts);
    }
    if (multi_prog_) {
      return fail("--multi-prog is for a step of one component");
    }
    JoinedStep joined = TRY(join_step(components, job, run));
    step_.arguments = command_by_rank(joined.commands);
    return own_.fill_joined(step_, job_, std::move(joined));
  }

  void add_task_hooks() {
    if (!task_prolog_.empty() || !task_epilog_.empty()) {
      step_.arguments = between_task_hooks(step_.arguments, task_prolog_, task_epilog_);
    }
  }

  Result<int> run_inside(JobId task) {
    const CommandLine& line = lines_.front();
    TRY(prepare_step(line.operands, environment_variable("SLURM_ARRAY_TASK_ID").has_value()));
    // A job outlives the daemons, so its script waits for them.
    client_.expect_cluster();
    client_.persist();
    const ListedTask listed = TRY(find_task(client_, task));
    job_number_ = listed.job.shown_number(task);
    if (const std::optional<Run>& run = listed.view.run) {
      const JobRequest& job = listed.job.request;
      const bool has_components = job.launch.names_parts || lines_.size() > 1 || line.find("--het-group") != nullptr;
      TRY(has_components ? fill_components(job, *run) : own_.fill_inside(step_, job_, *run, task == enclosing_task()));
    }
    add_task_hooks();
    client_.disconnect();
    step_.request.container = job_.job.launch.container;
    step_.longest_wait = timeout_;
    step_.time_limit = job_.job.demand.time_limit;
    step_.directory = TRY(job_.directory());
    step_.context = TRY(step_from_here({})).context.value_or(Context{});
    TRY(job_.adjust(*step_.context));
    // What a job would keep goes to the tasks: SLURM_CPU_BIND, SLURM_DISTRIBUTION.
    for (const auto& [label, value] : job_.remarks.labels) {
      step_.variables["SLURM_" + upper(label)] = pattern_literal(value);
    }
    if (!job_.job.name.empty()) {
      step_.variables["SLURM_JOB_NAME"] = pattern_literal(job_.job.name);
    }
    warn_of_what_a_step_cannot_do(line);
    const Result<Outcome> outcome = run_step(task, step_);
    return outcome ? Result<int>{outcome->shell_status()} : fail(outcome.error().within("Unable to create step"));
  }

  void tell_layout(const StepLayout& layout) const {
    for (std::size_t node = 0; node < layout.nodes.size(); ++node) {
      const std::string ranks =
          join(steps::ranks_on(layout, node), ",", [](auto rank) { return std::to_string(rank); });
      complain(fmt::format("launching StepId={}.{} on host {}, {}: {}", job_number_.value_or(layout.run.task),
                           layout.step, layout.nodes[node].node, counted(layout.nodes[node].tasks, "task"), ranks));
    }
  }

  Result<> prepare_step(const Words& command, bool in_array) {
    step_.arguments = command;
    if (multi_prog_) {
      const std::string file = TRY(read_file(command.front(), limits::labels_bytes));
      step_.arguments = TRY(command_by_rank(file, {command.begin() + 1, command.end()}));
    }
    step_.request.name = job_.job.name.empty() ? job_name_for_program(command.front()) : job_.job.name;
    step_.describe_failure = failure_of_task;
    if (verbosity_ > 0) {
      step_.on_layout = [this](const StepLayout& layout) { tell_layout(layout); };
    }
    step_.offer_mpi = mpi_ != "none";
    step_.wait_after_first_exit = wait_ == 0 ? std::nullopt : std::optional<Duration>{std::chrono::seconds{wait_}};
    step_.variables = step_variables(job_.shape);
    step_.variables.merge(distribution_variables(job_.distribution));
    if (preserve_) {
      std::ranges::for_each(Words{"SLURM_NTASKS", "SLURM_NPROCS", "SLURM_NNODES"},
                            [&](const auto& name) { step_.variables.erase(name); });
    }
    return connect_streams(in_array);
  }

  Result<> connect_streams(bool in_array) {
    const auto pattern = [&](const std::string& name) -> Result<std::string> {
      return name == "all" || parse_count(name) ? "" : file_pattern(name, Writer::step, in_array);
    };
    const auto rank_in = [](const std::string& name) {
      return parse_count(name) ? std::optional{*parse_count(name)} : std::nullopt;
    };
    step_.only_output_of = rank_in(output_);
    step_.only_errors_of = rank_in(error_.value_or(output_));
    step_.output = TRY(pattern(output_));
    step_.error_joins_output = !step_.output.empty() && error_.value_or(output_) == output_;
    step_.error = step_.error_joins_output ? "" : TRY(pattern(error_.value_or("all")));
    if (const Result<std::uint32_t> rank = parse_count(input_)) {
      step_.feed = Feed::one;
      step_.fed_rank = *rank;
    } else if (input_ == "none") {
      step_.feed = Feed::none;
    } else {
      step_.input = TRY(pattern(input_));
    }
    return {};
  }

  void warn_of_what_a_step_cannot_do(const CommandLine& line) const {
    std::ranges::for_each(job_.remarks.warnings, warn);
    for (const Given& given : line.given) {
      if (too_late_for_a_step.is_called(given.name)) {
        warn(given.name + " has no effect: the job has started already");
      }
    }
  }

  Result<JobId> task_named(const JobRef& job) {
    const std::vector<JobView> views = TRY(find_jobs(client_, {job}));
    const TaskSet tasks = views.empty() ? TaskSet{} : views.front().job.tasks_with_steps(job);
    return tasks.empty() ? fail(unknown_job(job)) : Result<JobId>{tasks.front()};
  }

  Client client_;
  JobOptions job_;
  std::vector<CommandLine> lines_;
  Components components_;
  StepOptions own_;
  Step step_;
  std::string task_prolog_;
  std::string task_epilog_;
  std::string output_ = "all";
  std::optional<std::string> error_;
  std::string input_ = "all";
  std::string mpi_;
  std::optional<JobRef> named_job_;
  std::optional<JobId> job_number_;
  std::optional<Duration> timeout_;
  std::uint32_t wait_ = 0;
  std::uint32_t verbosity_ = 0;
  bool multi_prog_ = false;
  bool preserve_ = false;
  bool test_only_ = false;
};

}  // namespace

CommandEntry srun_command() { return command<Srun>("srun", "Run tasks in the foreground"); }

}  // namespace allot::slurm
