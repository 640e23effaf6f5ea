#include <unistd.h>

#include <utility>

#include "client/dialects/lsf/commands/entries.h"
#include "client/dialects/lsf/request/request.h"
#include "client/library/jobs.h"
#include "client/output/console.h"
#include "client/steps/allocation.h"
#include "common/model/try.h"
#include "common/system/files.h"
#include "common/text/strings.h"

namespace allot::lsf {
namespace {

class Bsub : public Command {
  Usage usage() override {
    return {.operands = "[COMMAND [ARG...]]",
            .description =
                "With no COMMAND, it reads a script from standard input. A script may give options on "
                "#BSUB lines before its first command; the command line overrides them.",
            .syntax = {.style = Style::words, .stops_at_operand = true},
            .reads_directives = true,
            .options = request_.options(),
            .examples = {{"bsub < job.sh"}, {"bsub -n 8 -W 4:00 -R 'rusage[mem=2G] span[hosts=1]' ./model"}}};
  }

  int report(const Error& error) override {
    // If the master went away, the error itself says what is known.
    tell(accepted_ || error.fault == Fault::unavailable ? error.line() : error.line() + ". Job not submitted.");
    return failure_status;
  }

  Result<int> run(const CommandLine& line) override {
    Translation translation = TRY(translate(line));
    if (request_.run_mode() >= RunMode::interactive) {
      return run_in_foreground(std::move(translation));
    }
    const api::Submitted submitted = TRY(
        submit_translation(client_, TRY(find_dialect("lsf")), std::move(translation),
                           [this](const api::Submitted& accepted) { announce(accepted.ids.front(), accepted.queue); }));
    if (request_.run_mode() == RunMode::batch) {
      return 0;
    }
    tell("<<Waiting for dispatch ...>>");
    const int status = TRY(wait_for_jobs(client_, refs_to(submitted.ids)));
    tell("<<Job is finished>>");
    return status;
  }

  Result<Translation> translate(CommandLine line) {
    if (line.operands.empty()) {
      return request_.of_script(TRY(read_script("-")), line);
    }
    std::string& program = line.operands.front();
    const Result<Script> script = read_script(program);
    if (!script) {
      return request_.of_command(line);
    }
    // A file without directives runs in place where it can, since it may look for its neighbours through $0.
    if (script->text.contains(directive_rules.prefix) || ::access(program.c_str(), X_OK) != 0 ||
        script->text != read_file(program)) {
      line.operands.erase(line.operands.begin());
      return request_.of_script(*script, line);
    }
    program = program.contains('/') ? program : "./" + program;
    // A word by itself is otherwise taken for a whole command line.
    program = line.operands.size() == 1 ? shell_quoted(program) : program;
    Translation translation = TRY(request_.of_command(line));
    translation.submission.jobs.front().demand.modules = modules_of("", script->text);
    return translation;
  }

  void announce(JobId id, const std::string& queue) {
    accepted_ = true;
    print_line("Job <{}> is submitted to {}queue <{}>.", id, request_.named_a_queue() ? "" : "default ", queue);
    flush_output();
  }

  Result<int> run_in_foreground(Translation translation) {
    const JobRequest& job = translation.submission.jobs.front();
    Step step{.request = {.tasks = 1, .nodes = 1},
              .arguments = job.launch.arguments,
              .terminal = request_.run_mode() == RunMode::terminal,
              .offer_mpi = false,
              .quiet = true};
    if (job.array) {
      return fail("an array cannot run in the foreground");
    }
    if (job.launch.program == Program::script) {
      step.arguments.insert(step.arguments.begin(),
                            {"/bin/sh", "-c", script_runner(translation.submission.payload.script), "sh"});
    }
    step.output = request_.named_an_output() ? job.launch.output : "";
    step.error = job.launch.error;
    step.error_joins_output = request_.named_an_output() && step.error.empty();
    step.input = job.launch.input == "/dev/null" ? "" : job.launch.input;
    step.append = job.launch.append;

    Allocation allocation = TRY(submit_allocation(TRY(find_dialect("lsf")), std::move(translation)));
    announce(allocation.id(), TRY(find_jobs(client_, {{allocation.id()}})).front().queue);
    tell("<<Waiting for dispatch ...>>");
    TRY(allocation.await_start());
    tell(fmt::format("<<Starting on {}>>", allocation.run().placement.front().node));
    return TRY(allocation.run_step(step)).shell_status();
  }

  Request request_;
  Client client_;
  bool accepted_ = false;
};

}  // namespace

int LsfCommand::report(const Error& error) {
  tell(error.line());
  return failure_status;
}

CommandEntry bsub_command() { return command<Bsub>("bsub", "Submit a script or a command"); }

}  // namespace allot::lsf
