#include "client/dialects/slurm/command.h"
#include "client/dialects/slurm/submit/job_options.h"
#include "client/dialects/slurm/submit/progress.h"
#include "client/dialects/slurm/submit/variables.h"
#include "client/output/console.h"
#include "client/steps/allocation.h"
#include "common/model/try.h"

namespace allot::slurm {
namespace {

class Salloc : public SlurmCommand {
  Usage usage() override {
    return {.operands = "[COMMAND...]",
            .description = "The command, or your shell, runs on this host, and the job lasts as long as it does.",
            .syntax = {.stops_at_operand = true},
            .reads_directives = true,
            .options = table(),
            .examples = {{"salloc -N 2 -t 30", "Then use srun or mpirun"}}};
  }

  Options table() {
    const Options own{
        honoured("-I --immediate", "[SECONDS]", "Give up if the job has not started by then",
                 store(timeout_, parse_immediate)),
        honoured("--bell", "", "Ring the terminal's bell when it starts", assign(bell_, true)),
        honoured("--no-bell", "", "Do not (the default)", assign(bell_, false)),
        honoured("-Q --quiet", "", "Print nothing but errors and warnings", assign(quiet_, true)),
        honoured("-v --verbose", "", "Say what it asks for; twice, also from where",
                 effect([this](const Given&) { ++verbosity_; })),
        honoured("--no-shell", "", "Return once the job has started, and leave it for srun --jobid and scancel",
                 assign(detached_, true)),
        warned("-K --kill-command", "[SIGNAL]", "the signal that ends the command cannot be chosen"),
        warned("--get-user-env", "[MODE]", "the command has this shell's environment"),
    };
    return job_.table() + section("This command", own) + about();
  }

  Result<int> execute(const CommandLine& line) override {
    const Options options = table();
    const std::vector<CommandLine> lines = TRY(split_before_command(line, options));
    const Components components = components_of({}, options_from_environment("SALLOC_", options), lines);
    const Words& command = lines.back().operands;
    TRY(job_.apply(options, components));
    if (detached_ && !command.empty()) {
      return fail("--no-shell runs no command");
    }
    job_.job.launch.program = Program::allocation;
    job_.job.launch.arguments = command;
    Translation translation = TRY(job_.translate(detached_ ? "no-shell" : "interactive"));
    tell_options(job_, components, verbosity_);
    return detached_ ? hold_detached(std::move(translation)) : hold_for(command, std::move(translation));
  }

  Result<int> hold_for(const Words& command, Translation translation) {
    Allocation allocation = TRY(submitted(submit_allocation(&dialect(), std::move(translation))));
    TRY(await(allocation.id(), [&](const auto& on_wait) { return allocation.await_start(timeout_, on_wait); }));
    const Result<Outcome> outcome = allocation.run_here(command.empty() ? interactive_shell() : command);
    say(fmt::format("Relinquishing job allocation {}", allocation.id()));
    return TRY(within("Unable to exec command", outcome)).shell_status();
  }

  // An allocation would end with this process, so the job gets a script that only waits.
  Result<int> hold_detached(Translation translation) {
    JobRequest& job = translation.submission.jobs.front();
    job.launch.program = Program::script;
    job.requeue = false;
    translation.submission.payload.script = "#!/bin/sh\nexec /bin/sleep infinity\n";
    Client client;
    const auto ignore = [](const api::Submitted& /*accepted*/) {};
    const JobId id = TRY(submitted(submit_translation(client, &dialect(), std::move(translation), ignore))).ids.front();
    client.persist();
    TRY(await(id, [&](const auto& on_wait) { return await_start_of(client, id, timeout_, on_wait); }));
    return 0;
  }

  template <class T>
  static Result<T> submitted(Result<T> result) {
    return result ? std::move(result) : fail(in_slurms_words(result.error(), "Job submit/allocate failed"));
  }

  Result<> await(JobId id, const auto& await_start) const {
    QueuedJob queued{id, quiet_};
    if (detached_) {
      queued.cancel_on_interrupt();
    }
    const auto on_wait = [&] {
      say(fmt::format("Pending job allocation {}", id));
      queued.begin_waiting();
    };
    TRY(within("Unable to allocate resources", await_start(on_wait)));
    queued.end_waiting();
    say(fmt::format("Granted job allocation {}", id));
    print_text(bell_ ? "\a" : "");
    flush_output();
    return {};
  }

  void say(std::string_view line) const {
    if (!quiet_) {
      complain(line);
    }
  }

  JobOptions job_;
  std::optional<Duration> timeout_;
  std::uint32_t verbosity_ = 0;
  bool detached_ = false;
  bool bell_ = false;
  bool quiet_ = false;
};

}  // namespace

CommandEntry salloc_command() { return command<Salloc>("salloc", "Hold nodes while a command or a shell runs here"); }

}  // namespace allot::slurm
