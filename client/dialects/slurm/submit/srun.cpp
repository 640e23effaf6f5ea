#include <algorithm>
#include <iterator>

#include "client/dialects/slurm/command.h"
#include "client/dialects/slurm/submit/file_names.h"
#include "client/dialects/slurm/submit/job_options.h"
#include "client/dialects/slurm/submit/task_wrappers.h"
#include "client/dialects/slurm/submit/variables.h"
#include "client/library/jobs.h"
#include "client/library/submission.h"
#include "client/output/console.h"
#include "client/steps/allocation.h"
#include "client/steps/foreground.h"
#include "common/model/limits.h"
#include "common/model/try.h"
#include "common/system/files.h"
#include "common/system/host.h"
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
        "--mail-user -C --constraint -L --licenses --tmp --mincpus --ntasks-per-gpu --cpus-per-gpu"};
// Inside a job most SLURM_* variables describe it. Only these are still meant as options.
const Option inherited_by_a_step{.names = "--label --kill-on-bad-exit --mpi --unbuffered --export --open-mode"};

class Srun : public SlurmCommand {
  Usage usage() override {
    return {.operands = "COMMAND...",
            .description =
                "Inside a job it starts tasks on that job's nodes; elsewhere it first waits for a job of its own. MPI "
                "programs need no --mpi.",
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
        honoured("-r --relative", "N", "Skip the job's first N nodes", store_count(skipped_nodes_)),
        honoured("--exact", "", "Wait for cpus that no other such step has", assign(exact_, true)),
        honoured("--overlap --whole --interactive", "", "Share cpus with other steps (the default)",
                 assign(overlap_, true)),
        honoured("-E --preserve-env", "", "Leave SLURM_NTASKS and SLURM_NNODES as the job's", assign(preserve_, true)),
        honoured("-I --immediate", "[SECONDS]", "Give up if the job has not started by then",
                 store(timeout_, parse_immediate)),
        honoured("--test-only", "", "Only ask whether the job would be accepted", assign(test_only_, true)),
        honoured("-Q --quiet", "", "Say nothing of tasks that fail", assign(step_.quiet, true)),
        always("-X --disable-status --quit-on-interrupt", "", "Pass the first Ctrl-C on to the tasks"),
        unheeded("--cpu-bind --cpu_bind", "HOW", "tasks stay on their step's cpus, and share them", "cpu_bind",
                 "no none q quiet"),
        unheeded("--accel-bind", "HOW", "only --gpus-per-task binds tasks to devices", "accel_bind"),
        warned("-v --verbose", "", "there is nothing more to say"),
        warned("-T --threads", "N", "tasks are started without threads"),
        warned("--msg-timeout", "SECONDS", "srun waits for the daemons for as long as it takes"),
        warned("--slurmd-debug", "LEVEL", "a worker's log is on its node"),
        refused("--prolog --epilog", "PROGRAM", "run it before or after srun"),
        refused("--task-prolog --task-epilog", "PROGRAM", "run it from a script that srun starts"),
        refused("--bcast --bcast-exclude --compress --send-libs", "[VALUE]", "programs are not copied to nodes"),
        refused("--het-group", "N", "heterogeneous jobs are not supported"),
        refused("-Z --no-allocate", "", "tasks run only inside a job"),
    };
    return job_.table() + section("The tasks", tasks) + job_.environment_table() + about();
  }

  Result<int> execute(const CommandLine& line) override {
    const Options options = table();
    std::vector<Given> given = options_from_environment("SLURM_", options);
    const std::optional<JobId> enclosing = enclosing_task();
    if (enclosing || line.find("--jobid") != nullptr) {
      std::erase_if(given, [](const Given& use) { return !inherited_by_a_step.is_called(use.name); });
    }
    if (const auto cpus = environment_variable("SRUN_CPUS_PER_TASK")) {
      given.push_back({.name = "--cpus-per-task", .values = {*cpus}, .origin = "SRUN_CPUS_PER_TASK"});
    }
    std::ranges::copy(line.given, std::back_inserter(given));
    TRY(job_.apply(options, given));
    if (mpi_ == "list") {
      print_line("MPI plugin types are...\n\tnone\n\tpmi2\n\tpmix");
      return 0;
    }
    if (line.operands.empty() && !test_only_) {
      return fail("No command given to execute");
    }
    const std::optional<JobId> task = named_job_ ? std::optional{TRY(task_named(*named_job_))} : enclosing;
    return task && !test_only_ ? run_inside(*task, line) : run_as_job(line.operands);
  }

  Result<int> run_as_job(const Words& command) {
    Launch& launch = job_.job.launch;
    launch.program = Program::allocation;
    launch.arguments = command;
    Translation translation = TRY(job_.translate(command.empty() ? "srun" : job_name_for_program(command.front())));
    if (test_only_) {
      const api::Submitted checked = TRY(check_translation(client_, &dialect(), std::move(translation)));
      complain(fmt::format("the job would be accepted in partition {}", checked.queue));
      return 0;
    }
    TRY(prepare_step(command, false));
    Allocation allocation = TRY(submit_allocation(&dialect(), std::move(translation)));
    TRY(allocation.await_start(timeout_));
    return TRY(allocation.run_step(step_)).shell_status();
  }

  Result<int> run_inside(JobId task, const CommandLine& line) {
    Shape& shape = job_.shape;
    if (const auto inherited = environment_variable("SLURM_GPUS_PER_TASK"); inherited && !asks_for_gpus()) {
      shape.gpus_per_task = TRY(parse_gpu_request(*inherited));
    }
    TRY(prepare_step(line.operands, environment_variable("SLURM_ARRAY_TASK_ID").has_value()));
    TRY(size_step(task));
    step_.time_limit = job_.job.demand.time_limit;
    step_.directory = TRY(job_.directory());
    step_.context = TRY(step_from_here({})).context.value_or(Context{});
    TRY(job_.adjust(*step_.context));
    // A step has no record, so what a job would keep goes to the tasks: SLURM_CPU_BIND, SLURM_DISTRIBUTION.
    for (const auto& [label, value] : job_.remarks.labels) {
      step_.variables["SLURM_" + upper(label)] = pattern_literal(value);
    }
    if (!job_.job.name.empty()) {
      step_.variables["SLURM_JOB_NAME"] = pattern_literal(job_.job.name);
    }
    warn_of_what_a_step_cannot_do(line);
    return TRY(run_step(task, step_)).shell_status();
  }

  Result<> size_step(JobId task) {
    const Shape& shape = job_.shape;
    step_.request = {.tasks = shape.tasks,
                     .tasks_per_node = shape.tasks_per_node,
                     .required_nodes = shape.node_list,
                     .excluded_nodes = shape.excluded,
                     .exclusive = (shape.exclusive || exact_) && !overlap_};
    if (shape.nodes) {
      step_.request.nodes = std::min(shape.nodes->least, shape.tasks.value_or(shape.nodes->least));
    }
    if (shape.cpus_per_task) {
      step_.request.cpus_per_task = Cpus{*shape.cpus_per_task};
    }
    if (task == enclosing_task()) {
      TRY(inherit_sizes(task));
    } else if (!shape.tasks && !shape.tasks_per_node) {
      step_.request.tasks_per_node = 1;
    }
    if (skipped_nodes_ > 0) {
      Words nodes = TRY(find_task(client_, task)).view.run.value_or(Run{}).node_names();
      nodes.resize(std::min<std::size_t>(nodes.size(), skipped_nodes_));
      extend(step_.request.excluded_nodes, std::move(nodes));
    }
    return {};
  }

  // Left to the master, -N would mean one task a node, and an exclusive step would get one cpu a task.
  Result<> inherit_sizes(JobId task) {
    StepRequest& request = step_.request;
    const Result<std::uint32_t> cpus = parse_positive(environment_variable("SLURM_CPUS_PER_TASK").value_or(""));
    const bool inherits_tasks = request.nodes && !request.tasks && !request.tasks_per_node;
    const bool inherits_cpus = request.exclusive && !request.cpus_per_task && cpus;
    if (!inherits_tasks && !inherits_cpus) {
      return {};
    }
    const Run run = TRY(find_task(client_, task)).view.run.value_or(Run{});
    if (inherits_tasks && *request.nodes <= run.placement.size()) {
      const auto tasks = summed<std::uint64_t>(run.placement, &Allotment::tasks);
      request.tasks = static_cast<std::uint32_t>(tasks * *request.nodes / run.placement.size());
    }
    // A step may also cut the cpus of the job's tasks into more tasks of its own.
    if (inherits_cpus && Cpus{*cpus} * request.tasks.value_or(1) <= run.total().cpus) {
      request.cpus_per_task = Cpus{*cpus};
    }
    return {};
  }

  Result<> prepare_step(const Words& command, bool in_array) {
    step_.arguments = command;
    if (multi_prog_) {
      const std::string file = TRY(read_file(command.front(), limits::labels_bytes));
      step_.arguments = TRY(command_by_rank(file, {command.begin() + 1, command.end()}));
    }
    const Gpus own = job_.shape.gpus_per_task.amount;
    const auto binding = job_.remarks.labels.find("gpu_bind");
    if (own >= one_gpu && (binding == job_.remarks.labels.end() || !binding->second.contains("none"))) {
      step_.arguments = with_own_gpus(step_.arguments, own.value / one_gpu.value);
    }
    step_.offer_mpi = mpi_ != "none";
    step_.wait_after_first_exit = wait_ == 0 ? std::nullopt : std::optional<Duration>{std::chrono::seconds{wait_}};
    step_.variables = step_variables(job_.shape);
    if (preserve_) {
      std::ranges::for_each(Words{"SLURM_NTASKS", "SLURM_NPROCS", "SLURM_NNODES"},
                            [&](const auto& name) { step_.variables.erase(name); });
    }
    return connect_streams(in_array);
  }

  Result<> connect_streams(bool in_array) {
    const auto pattern = [&](const std::string& name) -> Result<std::string> {
      if (parse_count(name)) {
        return fail("the output of a single task cannot be picked out; write to files named with %t");
      }
      return name == "all" ? "" : file_pattern(name, Writer::step, in_array);
    };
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

  [[nodiscard]] bool asks_for_gpus() const {
    const Shape& shape = job_.shape;
    return shape.gres.gpus || shape.gpus || shape.gpus_per_node || shape.gpus_per_task;
  }

  void warn_of_what_a_step_cannot_do(const CommandLine& line) const {
    std::ranges::for_each(job_.remarks.warnings, warn);
    for (const Given& given : line.given) {
      if (too_late_for_a_step.is_called(given.name)) {
        warn(given.name + " has no effect: the job has started already");
      }
    }
    const Shape& shape = job_.shape;
    const Gpus asked = std::max({shape.gres.gpus.amount, shape.gpus.amount, shape.gpus_per_node.amount});
    const Gpus on_node = parse_gpus(environment_variable("SLURM_GPUS_ON_NODE").value_or("0")).value_or(Gpus{});
    const Gpus of_tasks = shape.gpus_per_task.amount * shape.tasks.value_or(0);
    if (asked && asked < on_node) {
      warn("steps do not divide a job's GPUs, so this one sees them all; one step with --gpus-per-task does");
    } else if (step_.request.exclusive && of_tasks && of_tasks < on_node) {
      warn("steps do not divide a job's GPUs, so those side by side get the same ones; start the tasks in one step");
    }
  }

  Result<JobId> task_named(const JobRef& job) {
    const std::vector<JobView> views = TRY(find_jobs(client_, {job}));
    const TaskSet tasks = views.empty() ? TaskSet{} : views.front().job.tasks_named(job);
    return tasks.empty() ? fail(unknown_job(job)) : Result<JobId>{tasks.front()};
  }

  Client client_;
  JobOptions job_;
  Step step_;
  std::string output_ = "all";
  std::optional<std::string> error_;
  std::string input_ = "all";
  std::string mpi_;
  std::optional<JobRef> named_job_;
  std::optional<Duration> timeout_;
  std::uint32_t wait_ = 0;
  std::uint32_t skipped_nodes_ = 0;
  bool multi_prog_ = false;
  bool exact_ = false;
  bool overlap_ = false;
  bool preserve_ = false;
  bool test_only_ = false;
};

}  // namespace

CommandEntry srun_command() { return command<Srun>("srun", "Run tasks in the foreground"); }

}  // namespace allot::slurm
