
#include <unistd.h>

#include <algorithm>
#include <array>
#include <utility>

#include "client/commands/entries.h"
#include "client/dialects/dialect.h"
#include "client/library/submission.h"
#include "client/options/request_options.h"
#include "client/steps/allocation.h"
#include "client/steps/running_task.h"
#include "client/steps/step.h"
#include "common/model/try.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/text/pattern.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot {
namespace {

// Those of a job's options that a step can honour too.
constexpr auto step_options =
    std::to_array<std::string_view>({"--nodes", "--tasks", "--tasks-per-node", "--cpus", "--time", "--include",
                                     "--exclude", "--gpus", "--memory", "--name"});

Handler store_task_file(std::string& pattern) {
  return store(pattern, [](const std::string& text) -> Result<std::string> {
    std::vector<PercentCode> codes{{'s', "{step}"}, {'t', "{rank}"}};
    codes.insert(codes.end(), native_percent_codes.begin(), native_percent_codes.end());
    if (text.empty() || text.ends_with('/')) {
      return fail("{} names no file", in_quotes(text));
    }
    return pattern_from_percents(text, codes);
  });
}

Options without(Options options, std::initializer_list<std::string_view> names) {
  std::erase_if(options, [&](const Option& option) {
    return std::ranges::any_of(names, [&](std::string_view name) { return option.is_called(name); });
  });
  return options;
}

class RunCommand : public Command {
  Usage usage() override {
    return {.operands = "[--] COMMAND...",
            .description =
                "It waits for a job of its own, runs the command once for each task, and exits with its code. Inside a "
                "job it starts the tasks on that job's nodes. MPI programs need no mpirun.",
            .syntax = {.stops_at_operand = true},
            .options = job_options() + task_options(),
            .examples = {{"allot run --gpus 1 -- python train.py"},
                         {"allot run --cpus 4 --time 2h --pty", "A shell on a node"},
                         {"allot run --nodes 2 --tasks 64 ./mpi_program"}}};
  }

  // --label is the tasks' here, and nobody could tell a job in the foreground to start again.
  Options job_options() {
    return request_.resources() + request_.placement() + without(request_.ordering(), {"--label"}) +
           without(request_.batch(), {"--array", "--retries", "--requeue-on-silence"});
  }

  Options task_options() {
    return without(request_.process(), {"--output", "--error", "--input"}) +
           section(
               "The tasks",
               {honoured("-o --output", "FILE",
                         "Write here, not to this command's output. %t is the task's rank, %s the step, %j the "
                         "job's id and %N the node",
                         store_task_file(step_.output)),
                honoured("-e --error", "FILE", "Write errors here (default: with --output)",
                         store_task_file(step_.error)),
                honoured("--input", "FILE", "Read standard input from here", store_task_file(step_.input)),
                honoured("--stdin", "all|none|RANK", "Which tasks get this command's input (default: all)",
                         [this](const Given& given) { return set_feed(lower(given.value())); }),
                honoured("--pty", "", "Give the first task a terminal; with no command, run your shell",
                         assign(step_.terminal, true)),
                honoured("-l --label", "", "Put the task's rank before each line", assign(step_.label, true)),
                honoured("-u --unbuffered", "", "Do not wait for a line to be whole", assign(step_.unbuffered, true)),
                honoured("--fail-fast", "", "End all the tasks when one fails", assign(step_.kill_on_bad_exit, true)),
                honoured("--own-cpus", "", "Inside a job: wait for cpus that no other such step has",
                         assign(step_.request.exclusive, true)),
                honoured("--no-mpi", "", "Offer the tasks neither PMI nor PMIx", assign(step_.offer_mpi, false)),
                always("--wait", "", "As it always does"),
                refused("-a --array", "INDICES", "an array cannot run in the foreground; use `allot submit --wait`")});
  }

  Result<> set_feed(const std::string& text) {
    step_.feed = text == "all" ? Feed::all : Feed::none;
    if (text != "all" && text != "none") {
      step_.feed = Feed::one;
      step_.fed_rank = TRY(parse_count(text));
    }
    return {};
  }

  Result<int> run(const CommandLine& line) override {
    if (line.operands.empty() && !step_.terminal) {
      return bad_usage("there is no command to run", "give one after --, or use --pty for a shell");
    }
    const Step here = TRY(step_from_here(line.operands.empty() ? interactive_shell() : line.operands));
    const Launch& launch = request_.job.launch;
    Context context = here.context.value_or(Context{});
    TRY(request_.adjust(context));
    step_.arguments = here.arguments;
    step_.directory = launch.directory.empty() ? here.directory : launch.directory;
    step_.mpi_for_one_task = false;
    step_.append = launch.append;
    step_.error_joins_output = step_.error.empty() && !step_.output.empty();
    const std::optional<JobId> task = enclosing_task();
    return TRY(task ? run_inside(*task, line, std::move(context)) : run_as_job(std::move(context))).shell_status();
  }

  Result<Outcome> run_as_job(Context context) {
    JobRequest& job = request_.job;
    job.launch.arguments = step_.arguments;
    job.launch.directory = step_.directory;
    if (job.launch.transfer) {
      step_.directory.clear();
    }
    if (job.launch.warning) {
      job.launch.warning->script_only = false;
    }
    Allocation allocation =
        TRY(submit_allocation(nullptr, {.submission = {.payload = {.context = std::move(context)}, .jobs = {job}},
                                        .default_name = job_name_for_program(step_.arguments.front())}));
    TRY(allocation.await_start());
    return allocation.run_step(step_);
  }

  Result<Outcome> run_inside(JobId task, const CommandLine& line, Context context) {
    if (request_.job.launch.transfer) {
      return bad_usage(fmt::format("only a new job can send or fetch files, and this runs inside job {}", task),
                       "`sbcast` copies a file to the job's nodes");
    }
    const Options of_job = job_options();
    for (const Given& given : line.given) {
      const Option* option = find_option(of_job, given.name);
      if (option != nullptr && std::ranges::none_of(step_options, [&](auto name) { return option->is_called(name); })) {
        return bad_usage(fmt::format("{} is for a new job, and this runs inside job {}, whose resources it shares",
                                     given.name, task),
                         "leave it out, or use `allot submit --wait`");
      }
    }
    const Part& part = request_.job.demand.parts.front();
    StepRequest& request = step_.request;
    request.tasks = line.find("-n --tasks") != nullptr ? std::optional{part.tasks} : std::nullopt;
    request.cpus_per_task = line.find("-c --cpus") != nullptr ? std::optional{part.cpus_per_task} : std::nullopt;
    request.nodes = part.min_nodes;
    request.tasks_per_node = part.tasks_per_node;
    request.required_nodes = part.required_nodes;
    request.excluded_nodes = part.excluded_nodes;
    request.name = request_.job.name;
    request.container = request_.job.launch.container;
    if (part.gpus) {
      request.exclusive = true;
      request.gpus = part.gpus;
      request.gpus_per = part.gpus_per;
    }
    if (part.memory) {
      request.memory = part.memory;
      request.memory_per = part.memory_per;
    }
    step_.time_limit = request_.job.demand.time_limit;
    step_.context = std::move(context);
    return run_step(task, step_);
  }

  RequestOptions request_;
  Step step_;
};

StepRequest one_task_on(const std::string& node) { return {.tasks = 1, .nodes = 1, .required_nodes = {node}}; }

class AttachCommand : public Command {
  Usage usage() override {
    return {.operands = "JOB [[--] COMMAND...]",
            .description =
                "The shell, or the command, has the job's directory and environment, and shares its cpus, memory and "
                "GPUs. Leaving it does not end the job.",
            .options = {honoured("--node", "NODE", "On this node of the job (default: its first)", store(node_)),
                        honoured("--pty", "", "Give a command a terminal too", assign(terminal_, true))},
            .examples = {{"allot attach 12"}, {"allot attach 12_3 -- nvidia-smi"}}};
  }

  Result<int> run(const CommandLine& line) override {
    if (line.operands.empty()) {
      return bad_usage("name a job", "`allot status` lists them");
    }
    const Run run = TRY(find_running_task(line.operands.front())).view.run.value();
    Step step{.request = one_task_on(node_.value_or(run.placement.front().node)),
              .arguments = {line.operands.begin() + 1, line.operands.end()},
              .terminal = terminal_,
              .offer_mpi = false};
    if (step.arguments.empty()) {
      step.arguments = interactive_shell();
      step.variables["SHELL"] = pattern_literal(step.arguments.front());
      step.terminal = terminal_ || ::isatty(STDIN_FILENO) != 0;
    }
    if (const std::optional<std::string> kind = environment_variable("TERM")) {
      step.variables["TERM"] = pattern_literal(*kind);
    }
    return TRY(run_step(run.id.task, step)).shell_status();
  }

  std::optional<std::string> node_;
  bool terminal_ = false;
};

// What mpirun calls in place of ssh, as allot-rsh.
class RshCommand : public Command {
  Usage usage() override {
    return {.operands = "NODE WORD...",
            .description = "Gives the words to a shell on another node of the enclosing job, as ssh would.",
            .syntax = {.stops_at_operand = true},
            .options = {honoured("-n", "", "Give it no input", assign(feed_, Feed::none)),
                        always("-x", "", "Forward no X11 display, as is always so")}};
  }

  Result<int> run(const CommandLine& line) override {
    const std::optional<JobId> task = enclosing_task();
    if (!task || line.operands.size() < 2) {
      return bad_usage(task ? "give a node and a command" : "this works only inside a job");
    }
    Step step = TRY(step_from_here({login_shell(), "-c", join(std::span{line.operands}.subspan(1), " ")}));
    step.request = one_task_on(line.operands.front());
    step.feed = feed_;
    step.offer_mpi = false;
    step.of_launcher = true;
    return TRY(run_step(*task, step)).shell_status();
  }

  // Open MPI writes its command for the account's shell, and takes one that it does not know for a Bourne shell.
  static std::string login_shell() {
    const Result<Account> account = find_account(own_uid());
    return account && account->shell.ends_with("sh") && path_exists(account->shell) ? account->shell : "/bin/sh";
  }

  Feed feed_ = Feed::all;
};

}  // namespace

std::vector<CommandEntry> step_commands() {
  return {command<RunCommand>("run", "Run a command in the foreground, or start the tasks of a job"),
          command<AttachCommand>("attach", "Open a shell inside a running job"), command<RshCommand>("rsh", "")};
}

}  // namespace allot
