#include <algorithm>
#include <iterator>

#include "client/dialects/slurm/command.h"
#include "client/dialects/slurm/submit/job_options.h"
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
        warned("-v --verbose", "", "there is nothing more to say"),
        warned("-K --kill-command", "[SIGNAL]", "the signal that ends the command cannot be chosen"),
        warned("--get-user-env", "[MODE]", "the command has this shell's environment"),
        refused("--no-shell", "",
                "an allocation ends with its client; use sbatch --wrap 'sleep infinity' and srun --jobid"),
    };
    return job_.table() + section("This command", own) + about();
  }

  Result<int> execute(const CommandLine& line) override {
    const Options options = table();
    std::vector<Given> given = options_from_environment("SALLOC_", options);
    std::ranges::copy(line.given, std::back_inserter(given));
    TRY(job_.apply(options, given));
    job_.job.launch.program = Program::allocation;
    job_.job.launch.arguments = line.operands;

    Allocation allocation = TRY(submit_allocation(&dialect(), TRY(job_.translate("interactive"))));
    TRY(allocation.await_start(timeout_));
    say(fmt::format("Granted job allocation {}", allocation.id()));
    print_text(bell_ ? "\a" : "");
    flush_output();
    const Outcome outcome = TRY(allocation.run_here(line.operands.empty() ? interactive_shell() : line.operands));
    say(fmt::format("Relinquishing job allocation {}", allocation.id()));
    return outcome.shell_status();
  }

  void say(std::string_view line) const {
    if (!quiet_) {
      complain(line);
    }
  }

  JobOptions job_;
  std::optional<Duration> timeout_;
  bool bell_ = false;
  bool quiet_ = false;
};

}  // namespace

CommandEntry salloc_command() { return command<Salloc>("salloc", "Hold nodes while a command or a shell runs here"); }

}  // namespace allot::slurm
