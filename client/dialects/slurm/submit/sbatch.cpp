#include <algorithm>
#include <iterator>

#include "client/dialects/slurm/command.h"
#include "client/dialects/slurm/submit/file_names.h"
#include "client/dialects/slurm/submit/job_options.h"
#include "client/dialects/slurm/submit/progress.h"
#include "client/dialects/slurm/submit/variables.h"
#include "client/library/context.h"
#include "client/library/jobs.h"
#include "client/output/console.h"
#include "common/model/try.h"
#include "common/system/files.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot::slurm {
namespace {

// Slurm reads #PBS and #BSUB lines too.
const Dialect* foreign_dialect_of(const Script& script) {
  for (const Dialect* other : all_dialects()) {
    if ((other->name == "torque" || other->name == "lsf") && count_directives(script, *other->directives) > 0) {
      return other;
    }
  }
  return nullptr;
}

class Sbatch : public SlurmCommand {
 public:
  Usage usage() override {
    return {.operands = "[SCRIPT [ARG...]]",
            .description =
                "The command line overrides SBATCH_* variables, which override the script's #SBATCH lines. With no "
                "SCRIPT, it is read from standard input. The components of a heterogeneous job have \":\" between "
                "their options, or a line of #SBATCH hetjob.",
            .syntax = {.stops_at_operand = true},
            .reads_directives = true,
            .options = table(),
            .examples = {{"sbatch -c 8 --mem 16G -t 2:00:00 job.sh"}, {"sbatch --array 1-100%10 --wrap './sweep'"}}};
  }

  // There is a line for each component, and the last has the script's arguments.
  Result<Translation> translate(const Script& script, const std::vector<CommandLine>& lines) {
    const Options options = table();
    const CommandLine& line = lines.back();
    const std::vector<Given> from_environment = options_from_environment("SBATCH_", options);
    std::vector<Given> directives;
    if (line.find("--wrap") == nullptr) {
      directives = TRY(read_directives(script, directive_rules, options, Style::getopt, job_.remarks.warnings));
      foreign_ = foreign_dialect_of(script);
    }
    if (CommandLine{.given = directives}.find("--wrap") != nullptr) {
      return fail("{}: --wrap belongs on the command line", script.name);
    }
    components_ = components_of(directives, from_environment, lines);
    foreign_ = CommandLine{.given = components_.front()}.find("--ignore-pbs") == nullptr ? foreign_ : nullptr;
    if (foreign_ != nullptr && count_directives(script, directive_rules) == 0) {
      TRY(adopt_foreign_directives(script, options));
    }
    TRY(job_.apply(options, components_));

    Launch& launch = job_.job.launch;
    launch.arguments.insert(launch.arguments.end(), line.operands.begin(), line.operands.end());
    launch.script_path = script.path;
    TRY(name_files(launch));
    Translation translation = TRY(job_.translate(script.name == "stdin" ? "sbatch" : base_name(script.name)));
    Payload& payload = translation.submission.payload;
    payload.script = adopted_ ? adopted_->script : script.text;
    if (adopted_) {
      payload.context.umask = adopted_->context.umask;
      payload.context.variables.merge(adopted_->context.variables);
      payload.context.files.merge(adopted_->context.files);
    }
    return translation;
  }

  // For `allot submit`, which takes the job and leaves what the script says to sbatch itself.
  Result<Translation> translate_job_only(const Script& script, const CommandLine& line) {
    Translation translation = TRY(translate(script, {line}));
    if (test_only_) {
      return fail({.cause = fmt::format("{} says --test-only", script.name), .remedy = "remove that, and use --check"});
    }
    if (wait_) {
      translation.warnings.push_back(fmt::format("{}: only sbatch obeys its --wait", script.name));
    }
    return translation;
  }

 private:
  Options table() {
    const Handler kill_on_invalid = [this](const Given& given) -> Result<> {
      if (!TRY(parse_boolean(given.value()))) {
        job_.remarks.warnings.push_back(given.place() + "=no has no effect: a job that can never start is cancelled");
      }
      return {};
    };
    const Options batch{
        always("--wrap", "COMMAND", "Run this shell command, in place of a script"),
        honoured("-a --array", "INDICES", "Run once for each index: 1-100[:STEP][,...][%LIMIT]",
                 store(job_.job.array, parse_array_option)),
        honoured("-o --output", "FILE", "Write here (default: slurm-%j.out, or slurm-%A_%a.out)", store(output_)),
        honoured("-e --error", "FILE", "Write errors here (default: with the output)", store(error_)),
        honoured("-i --input", "FILE", "Read standard input from here", store(input_)),
        honoured("--open-mode", "append|truncate", "Add to the files, or replace them",
                 store(job_.job.launch.append, parse_appends)),
        honoured("--requeue", "", "Run it again if its node is lost (the default)", assign(job_.job.requeue, true)),
        honoured("--no-requeue", "", "Never start it twice", assign(job_.job.requeue, false)),
        honoured("--kill-on-invalid-dep", "yes|no", "Cancel it if a dependency can never be met, as always",
                 kill_on_invalid),
        always("--ignore-pbs", "", "Ignore #PBS and #BSUB lines"),
        refused("--batch", "FEATURES", "the script runs on the job's first node, so use -C '[FEATURE*1]'"),
    };
    const Options own{
        honoured("--parsable", "", "Print only the job's id", assign(parsable_, true)),
        honoured("-W --wait", "", "Wait for the job, and exit with its code", assign(wait_, true)),
        honoured("--test-only", "", "Only ask whether the job would be accepted, and how soon it could start",
                 assign(test_only_, true)),
        honoured("-Q --quiet", "", "Print nothing but errors and warnings", assign(quiet_, true)),
        honoured("-v --verbose", "", "Say what it asks for; twice, also from where",
                 effect([this](const Given&) { ++verbosity_; })),
    };
    return job_.table() + section("As a batch job", batch) + job_.environment_table() + section("This command", own) +
           about();
  }

  // The other dialect reads its own lines. sbatch's options then override what those ask for.
  Result<> adopt_foreign_directives(const Script& script, const Options& options) {
    const Dialect* other = std::exchange(foreign_, nullptr);
    Translation theirs = TRY(other->translate(script, {}));
    const JobRequest& job = theirs.submission.jobs.front();
    if (job.demand.parts.size() > 1) {
      return fail({.cause = fmt::format("{} asks for several kinds of node in another scheduler's words", script.name),
                   .remedy = "submit it with `allot submit`"});
    }
    job_.job = job;
    job_.shape = shape_of(job.demand.parts.front());
    std::ranges::move(theirs.warnings, std::back_inserter(job_.remarks.warnings));
    adopted_ = std::move(theirs.submission.payload);
    const Context& context = adopted_->context;
    const Words inherited = whole_environment();
    std::ranges::copy_if(context.environment, std::back_inserter(job_.assignments),
                         [&](const std::string& entry) { return std::ranges::count(inherited, entry) == 0; });
    // Without -d, TORQUE would start the job at home, and Slurm starts it here.
    if (other->name == "torque" && !context.variables.contains("PBS_O_INITDIR")) {
      return {};
    }
    const Given directory{.name = "--chdir", .values = {job.launch.directory}};
    return job_.apply(options, {&directory, 1});
  }

  Result<> name_files(Launch& launch) const {
    const bool in_array = job_.job.array.has_value();
    const auto pattern = [&](std::string_view name) { return file_pattern(name, Writer::batch_script, in_array); };
    if (input_) {
      launch.input = TRY(pattern(*input_));
    }
    if (!adopted_ || output_ || error_) {
      launch.output = TRY(pattern(output_.value_or(in_array ? "slurm-%A_%a.out" : "slurm-%j.out")));
      launch.error = error_ && error_ != output_ ? TRY(pattern(*error_)) : "";
    }
    launch.notes = {
        {.moment = Moment::stopped,
         .path = launch.file_for(Stream::error),
         .text = "*** JOB {task} ON {node} CANCELLED AT {now} *** ({reason})\n",
         .at_time_limit = "*** JOB {task} ON {node} CANCELLED AT {now} DUE TO TIME LIMIT *** ({reason})\n"}};
    return {};
  }

  static Result<Script> find_script(const CommandLine& line) {
    if (const Given* wrap = line.find("--wrap")) {
      if (!line.operands.empty()) {
        return fail("--wrap takes the place of a script, so {} is one too many", in_quotes(line.operands.front()));
      }
      return Script{.name = "wrap", .text = normalise_script("#!/bin/sh\n" + wrap->value() + "\n")};
    }
    Result<Script> script = read_script(line.operands.empty() ? "-" : line.operands.front());
    return !script && script.error().fault == Fault::not_found ? within("Unable to open file", script) : script;
  }

  Result<int> execute(const CommandLine& line) override {
    std::vector<CommandLine> lines = TRY(split_before_command(line, table()));
    const Script script = TRY(find_script(lines.back()));
    Words& operands = lines.back().operands;
    operands.erase(operands.begin(), operands.begin() + (operands.empty() ? 0 : 1));
    Translation translation = TRY(translate(script, lines));
    tell_options(job_, components_, verbosity_);
    if (foreign_ != nullptr) {
      warn(fmt::format("{}: its {} lines are ignored, because it has #SBATCH lines; --ignore-pbs says that is meant",
                       script.name, foreign_->directives->prefix));
    }
    Client client;
    if (test_only_) {
      return tell_forecast(client, std::move(translation));
    }
    const Result<api::Submitted> submitted = submit_translation(
        client, &dialect(), std::move(translation), [this](const api::Submitted& accepted) { announce(accepted); });
    if (!submitted) {
      return fail(in_slurms_words(submitted.error(), "Batch job submission failed"));
    }
    return wait_ ? wait_for_jobs(client, refs_to(submitted->ids)) : 0;
  }

  void announce(const api::Submitted& submitted) const {
    if (verbosity_ > 0) {
      complain(fmt::format("the job is accepted in partition {}", submitted.queue));
    }
    if (parsable_ || !quiet_) {
      print_line("{}{}", parsable_ ? "" : "Submitted batch job ", submitted.ids.front());
    }
  }

  int report(const Error& error) override {
    constexpr int bad_option_status = 255;
    const int status = SlurmCommand::report(error);
    return error.fault == Fault::usage ? bad_option_status : status;
  }

  JobOptions job_;
  const Dialect* foreign_ = nullptr;  // whose directives the script has, unread
  std::optional<Payload> adopted_;    // what that dialect made of them, once read
  Components components_;
  std::optional<std::string> output_;
  std::optional<std::string> error_;
  std::optional<std::string> input_;
  bool parsable_ = false;
  bool wait_ = false;
  bool test_only_ = false;
  bool quiet_ = false;
  std::uint32_t verbosity_ = 0;
};

}  // namespace

Result<Translation> translate_script(const Script& script, const CommandLine& line) {
  return Sbatch{}.translate_job_only(script, line);
}

CommandEntry sbatch_command() { return command<Sbatch>("sbatch", "Queue a script"); }

}  // namespace allot::slurm
