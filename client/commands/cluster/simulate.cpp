#include "client/commands/cluster/master_program.h"
#include "client/commands/entries.h"

namespace allot {
namespace {

// The scheduler is in allot-master, which also has this command's options and its --help.
class SimulateCommand : public Command {
  Usage usage() override {
    return {.operands = "--config FILE --swf TRACE [--schedule OUT.csv] [--report OUT.html]",
            .description = "It needs no cluster, and prints utilisation, waits, slowdown and each user's share.",
            .syntax = {.style = Style::operands_only},
            .examples = {
                {"allot simulate --config site.toml --swf trace.swf.gz --schedule out.csv"},
                {"allot simulate --config bigger.toml --swf history.swf --report bigger.html", "Draw the result"}}};
  }

  Result<int> run(const CommandLine& line) override {
    Words arguments{"simulate"};
    arguments.insert(arguments.end(), line.operands.begin(), line.operands.end());
    return exec_master(std::move(arguments));
  }
};

}  // namespace

CommandEntry simulate_command() {
  return command<SimulateCommand>("simulate", "Replay a workload trace through the scheduler");
}

}  // namespace allot
