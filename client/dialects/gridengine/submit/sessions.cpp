// qrsh and qlogin, which run in the foreground.
#include <algorithm>
#include <iterator>

#include "client/dialects/gridengine/commands.h"
#include "client/dialects/gridengine/submit/request.h"
#include "client/library/context.h"
#include "client/output/console.h"
#include "client/steps/allocation.h"
#include "common/model/try.h"
#include "common/system/files.h"
#include "common/text/program_name.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot::gridengine {
namespace {

class Foreground : public Command {
 protected:
  // Those of qsub's options that mean something without a script and its files.
  Options request_options() {
    const Words kept =
        words("-l -pe -q -soft -hard -P -A -R -binding -hold_jid -p -now -N -cwd -wd -V -v -m -M -ac -clear -@");
    Options options = request_.options();
    std::erase_if(options, [&](const Option& option) {
      return std::ranges::none_of(kept, [&](const std::string& name) { return option.is_called(name); });
    });
    return options;
  }

  Result<int> run_in_job(const CommandLine& line, std::string default_name, Step step) {
    request_.now = true;
    Translation translation = TRY(request_.translate_session(line, std::move(default_name)));
    Context& context = translation.submission.payload.context;
    TRY(export_variable(context, "TERM"));
    if (step.arguments.empty()) {
      step.arguments = interactive_shell();
      context.variables.erase("ENVIRONMENT");  // profiles leave out their interactive half if it is BATCH
    }
    Allocation allocation = TRY(submit_allocation(&dialect(), std::move(translation)));
    if (Result<> started = allocation.await_start(request_.now ? std::optional{now_option_timeout} : std::nullopt);
        !started) {
      started.error().remedy = request_.now ? "to wait for room, add -now n" : started.error().remedy;
      return fail(started.error());
    }
    step.request = {.tasks = 1, .nodes = 1};
    step.offer_mpi = false;
    return TRY(allocation.run_step(step)).shell_status();
  }

 private:
  Request request_;
};

class Qrsh : public Foreground {
  Usage usage() override {
    return {.operands = "[COMMAND [ARG...]]",
            .description = "It exits with the command's code. Unless -now n is given, it does not wait for room.",
            .syntax = {.style = Style::words, .stops_at_operand = true},
            .reads_directives = true,
            .options = request_options() + own_options(),
            .examples = {{"qrsh -pe smp 4 -l h_vmem=2G"}, {"qrsh -cwd -V -now n make -j4"}}};
  }

  Options own_options() {
    const Handler only_binary = [](const Given& given) -> Result<> {
      return TRY(parse_boolean(given.value())) ? Result<>{} : fail("scripts are for qsub; name this one as a command");
    };
    return section("In the foreground",
                   {honoured("-pty", "y|n", "Whether it gets a terminal (default: only a shell does)",
                             store(terminal_, parse_boolean)),
                    honoured("-nostdin", "", "Give it no input", assign(feed_, Feed::none)),
                    honoured("-noshell", "", "Let no shell read the command", assign(through_shell_, false)),
                    honoured("-b", "y", "The operands are a command (default)", only_binary),
                    warned("-verbose", "", "a job that waits always says why on a terminal"),
                    refused("-inherit", "", "inside a job, use `allot run`"),
                    refused("-display", "DISPLAY", "pass on DISPLAY with -v")});
  }

  Result<int> run(const CommandLine& line) override {
    const Options own = own_options();
    CommandLine request;
    std::vector<Given> given;
    std::ranges::partition_copy(line.given, std::back_inserter(given), std::back_inserter(request.given),
                                [&](const Given& use) { return find_option(own, use.name) != nullptr; });
    Remarks remarks;
    TRY(apply_options(own, given, remarks));
    std::ranges::for_each(remarks.warnings, warn);

    const std::string command = join(line.operands, " ");
    const bool has_command = !trim(command).empty();
    Step step{.feed = feed_, .terminal = terminal_.value_or(!has_command && is_terminal(stdin))};
    if (has_command) {
      step.arguments = through_shell_ ? Words{"/bin/sh", "-c", command} : line.operands;
    }
    return run_in_job(request, has_command ? job_name_for(command) : "QRLOGIN", std::move(step));
  }

  std::optional<bool> terminal_;
  Feed feed_ = Feed::all;
  bool through_shell_ = true;
};

class Qlogin : public Foreground {
  Usage usage() override {
    return {.description = "Unless -now n is given, it does not wait for room.",
            .syntax = word_syntax,
            .reads_directives = true,
            .options = request_options(),
            .examples = {{"qlogin -l h_rt=1:00:00,gpu=1"}}};
  }

  Result<int> run(const CommandLine& line) override {
    return run_in_job(line, "QLOGIN", {.terminal = is_terminal(stdin)});
  }
};

}  // namespace

CommandEntry qrsh_command() { return command<Qrsh>("qrsh", "Run a command or a shell on a node"); }
CommandEntry qlogin_command() { return command<Qlogin>("qlogin", "Start a shell on a node"); }

}  // namespace allot::gridengine
