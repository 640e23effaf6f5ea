#include <unistd.h>

#include <utility>

#include "client/commands/entries.h"
#include "client/commands/jobs/describe.h"
#include "client/commands/jobs/wait.h"
#include "client/dialects/any_script.h"
#include "client/library/jobs.h"
#include "client/library/submission.h"
#include "client/options/request_options.h"
#include "client/output/json_array.h"
#include "common/model/try.h"
#include "common/system/files.h"

namespace allot {
namespace {

Result<Translation> translate_each_line(const std::string& path) {
  Words commands = TRY(read_commands(path));
  Translation translation = TRY(native_translation(Program::command, {}, path == "-" ? "stdin" : base_name(path)));
  std::vector<JobRequest>& jobs = translation.submission.jobs;
  const JobRequest model = std::exchange(jobs, {}).front();
  jobs.reserve(commands.size());
  for (std::string& command : commands) {
    jobs.emplace_back(model).launch.arguments = {"/bin/sh", "-c", std::move(command)};
  }
  return translation;
}

Result<Script> read_operand(const Words& operands) {
  if (operands.empty() && ::isatty(STDIN_FILENO) != 0) {
    return bad_usage("nothing to submit", "give a script, or a command after --");
  }
  Result<Script> script = read_script(operands.empty() ? "-" : operands.front());
  if (!script && script.error().fault == Fault::not_found && !operands.front().contains('/')) {
    script.error().remedy = "to run a command, put -- before it";
  }
  return script;
}

class SubmitCommand : public Command {
  Usage usage() override {
    return {
        .operands = "SCRIPT [ARG...] | -- COMMAND...",
        .description =
            "It prints the job's id. A script may give options on #ALLOT lines before its first command, "
            "or be written for Slurm, TORQUE, LSF, Grid Engine or HTCondor; the command line overrides "
            "it. With no SCRIPT, it is read from standard input.",
        .syntax = {.stops_at_operand = true},
        .reads_directives = true,
        .options = options(),
        .examples = {{"allot submit --cpus 8 --memory 16G --time 2h job.sh"},
                     {"allot submit --gpus 1 --on 'gpu_memory>=24G' -- python train.py"},
                     {"allot submit --array 1-100%10 sweep.sh", "Each task reads $ALLOT_ARRAY_INDEX; ten run at once"},
                     {"allot submit --after $(allot submit first.sh) second.sh", "A pipeline"},
                     {"allot submit --nodes 1 --on bigmem --and --nodes 4 --cpus 8 model.sh", "A job of two parts"}}};
  }

  Options options() {
    return request_.resources() + request_.placement() + request_.ordering() + request_.batch() + request_.process() +
           section(
               "This command",
               {
                   honoured("--wait", "", "Wait for the job, and exit with its code", assign(wait_, true)),
                   honoured("--each-line", "FILE", "Submit each line of the file as a shell command, all or none",
                            store(each_line_)),
                   honoured("--dialect", "NAME",
                            "Read the script as slurm, torque, lsf, gridengine, htcondor or allot (default: its "
                            "directives tell)",
                            store(dialect_name_)),
                   honoured("--dry-run", "", "Only print what it asks for; needs no cluster", assign(dry_run_, true)),
                   honoured("--check", "", "Only ask the cluster whether it would accept it", assign(check_, true)),
                   honoured("--json", "", "Print JSON", assign(json_, true)),
               });
  }

  Result<int> run(const CommandLine& line) override {
    const Options table = options();
    Remarks remarks;
    TRY(request_.apply(table, line.given, remarks));  // for this command's own, which say what to read
    Translation translation = TRY(translate(line, table));
    TRY(apply_native_options(translation, dialect_, request_, table, {directives_, line.given}, remarks));
    return dry_run_ ? print_request(std::move(translation)) : send(std::move(translation));
  }

  Result<Translation> translate(const CommandLine& line, const Options& table) {
    if (dialect_name_ && (each_line_ || line.after_dashes)) {
      return bad_usage("--dialect is for a script, not for a command");
    }
    if (each_line_) {
      return line.operands.empty() ? translate_each_line(*each_line_)
                                   : bad_usage("--each-line takes the place of a script or command");
    }
    if (line.after_dashes) {
      return line.operands.empty()
                 ? bad_usage("no command follows --")
                 : native_translation(Program::command, line.operands, job_name_for_program(line.operands.front()));
    }
    const Script script = TRY(read_operand(line.operands));
    dialect_ = TRY(choose_dialect(script, dialect_name_));
    Translation translation = TRY(translate_in_dialect(
        dialect_, script, {line.operands.begin() + (line.operands.empty() ? 0 : 1), line.operands.end()}));
    directives_ = TRY(read_directives(script, native_directives, table, Style::getopt, translation.warnings));
    for (const Given& given : directives_) {
      if (given.name == "--dialect" || given.name == "--each-line") {
        return bad_usage(given.place() + " belongs on the command line");
      }
    }
    return translation;
  }

  [[nodiscard]] Result<int> print_request(Translation translation) const {
    const Json asked = request_json(translation.submission);
    const Submission submission = complete_translation(dialect_, std::move(translation));
    if (!submission.jobs.empty()) {
      TRY(validate(submission));
    }
    print_text(json_ ? asked.text() + '\n' : request_text(submission));
    return 0;
  }

  [[nodiscard]] Result<int> send(Translation translation) const {
    Client client;
    if (check_) {
      const api::Submitted checked = TRY(check_translation(client, dialect_, std::move(translation)));
      complain(fmt::format("the job would be accepted, in queue {}", checked.queue));
      return 0;
    }
    const auto announce = [&](const api::Submitted& accepted) {
      if (json_) {
        print_json_array(accepted.ids, [](JobId id) { return Json::object({{"id", fmt::format("{}", id)}}); });
      } else {
        std::ranges::for_each(accepted.ids, [](JobId id) { print_line("{}", id); });
      }
    };
    const api::Submitted submitted = TRY(submit_translation(client, dialect_, std::move(translation), announce));
    return wait_ ? watch_jobs(client, refs_to(submitted.ids)) : 0;
  }

  RequestOptions request_;
  std::vector<Given> directives_;
  const Dialect* dialect_ = nullptr;
  std::optional<std::string> dialect_name_;
  std::optional<std::string> each_line_;
  bool wait_ = false;
  bool dry_run_ = false;
  bool check_ = false;
  bool json_ = false;
};

}  // namespace

CommandEntry submit_command() { return command<SubmitCommand>("submit", "Queue a script or a command"); }

}  // namespace allot
