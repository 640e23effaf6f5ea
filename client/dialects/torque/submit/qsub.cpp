#include "client/dialects/posix_batch.h"
#include "client/dialects/torque/commands.h"
#include "client/dialects/torque/job_ids.h"
#include "client/dialects/torque/submit/request.h"
#include "client/library/context.h"
#include "client/library/jobs.h"
#include "client/output/console.h"
#include "client/steps/allocation.h"
#include "common/model/try.h"
#include "common/text/pattern.h"
#include "common/text/strings.h"

namespace allot::torque {
namespace {

// Unlike the other commands, it exits with 1 even if it is the script that was not found.
class Qsub : public Command {
  Usage usage() override {
    return {
        .operands = "[SCRIPT | -- COMMAND [ARG...]]",
        .description = "It prints the job's id. The command line overrides the script's #PBS lines.",
        .reads_directives = true,
        .options = request_.options(),
        .examples = {{"qsub -l nodes=2:ppn=8,walltime=6:00:00 job.sh"}, {"qsub -l select=4:ncpus=8:mem=16gb job.sh"}}};
  }

  Result<int> run(const CommandLine& line) override {
    if (answered_version(line)) {
      return 0;
    }
    const Words command = command_in(line);
    if (command.empty() && line.operands.size() > 1) {
      return bad_usage("name one script", "give it arguments with -F, or put a command after --");
    }
    const bool has_script = command.empty() && (line.find("-I") == nullptr || !line.operands.empty());
    const Script script = has_script ? TRY(posix_batch::read_script_operand(line.operands)) : Script{};
    Client client;
    // A mistake in the script is worth hearing of even when there is no cluster.
    const Result<std::string> server = server_name(client);
    Translation translation =
        TRY(request_.translate(script, {.given = line.given}, pattern_literal(server.value_or(""))));
    TRY(server);
    if (request_.interactive) {
      return interact(std::move(translation), *server, command);
    }
    if (!command.empty()) {
      Launch& launch = translation.submission.jobs.front().launch;
      launch.program = Program::command;
      launch.arguments.insert(launch.arguments.begin(), command.begin(), command.end());
    }

    const bool is_array = translation.submission.jobs.front().array.has_value();
    const auto announce = [&](const api::Submitted& accepted) {
      if (!request_.quiet) {
        print_line("{}", job_id_text(accepted.ids.front(), is_array, std::nullopt, *server));
      }
    };
    const Result<api::Submitted> submitted = submit_translation(client, &dialect(), std::move(translation), announce);
    if (!submitted) {
      return fail("submit error ({})", submitted.error().line());
    }
    return request_.block ? wait_for_jobs(client, refs_to(submitted->ids)) : 0;
  }

  // What runs in place of a script: TORQUE's -x gives its words to a shell, and PBS Pro's -- does not.
  static Words command_in(const CommandLine& line) {
    if (line.find("-x") != nullptr && !line.operands.empty()) {
      return {"/bin/sh", "-c", join(line.operands, " ")};
    }
    return line.after_dashes ? line.operands : Words{};
  }

  static Result<int> interact(Translation translation, const std::string& server, const Words& command) {
    TRY(export_variable(translation.submission.payload.context, "TERM"));
    Allocation allocation = TRY(submit_allocation(&dialect(), std::move(translation)));
    const auto say = [id = job_id_text(allocation.id(), false, std::nullopt, server)](std::string_view before,
                                                                                      std::string_view after) {
      print_line("qsub: {}job {} {}", before, id, after);
      flush_output();
    };
    say("waiting for ", "to start");
    TRY(allocation.await_start());
    say("", "ready");
    const Words arguments = command.empty() ? interactive_shell() : command;
    const Outcome outcome = TRY(allocation.run_step({.request = {.tasks = 1, .nodes = 1},
                                                     .arguments = arguments,
                                                     .terminal = is_terminal(stdin),
                                                     .offer_mpi = false}));
    say("", "completed");
    return outcome.shell_status();
  }

  Request request_;
};

}  // namespace

CommandEntry qsub_command() { return command<Qsub>("qsub", "Submit a script"); }

}  // namespace allot::torque
