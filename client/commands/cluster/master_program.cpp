// The commands whose code is in allot-master.

#include <unistd.h>

#include "client/commands/entries.h"
#include "common/system/process.h"
#include "common/text/lists.h"

namespace allot {

namespace {

// Replaces this process with allot-master. It returns only if that fails.
Result<int> exec_master(Words arguments) {
  arguments.insert(arguments.begin(), sibling_program("allot-master"));
  std::vector<char*> pointers = transformed(arguments, [](std::string& argument) { return argument.data(); });
  pointers.push_back(nullptr);
  ::execv(pointers.front(), pointers.data());
  return fail_errno("run", arguments.front());
}

class RestoreCommand : public Command {
  Usage usage() override {
    return {.operands = "FILE",
            .description =
                "Run it on the master's host, with the master stopped. A backup that is cut short or damaged is "
                "refused before anything changes, and the store that was there is kept. Jobs that may have run since "
                "the backup are held, and add to their output once they are released.",
            .options = {always("--hold", "", "Hold every waiting job (the default)")},
            .examples = {{"allot down && allot restore /backup/allot-2027-01-05 && allot up"}}};
  }

  Result<int> run(const CommandLine& line) override {
    if (line.operands.size() != 1) {
      return bad_usage("name one file that `allot backup` wrote");
    }
    return exec_master({"--restore", line.operands.front()});
  }
};

// allot-master also has this command's options and its --help.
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
    extend(arguments, line.operands);
    return exec_master(std::move(arguments));
  }
};

}  // namespace

std::vector<CommandEntry> master_program_commands() {
  return {command<RestoreCommand>("restore", "Put a backup in the place of the master's state"),
          command<SimulateCommand>("simulate", "Replay a workload trace through the scheduler")};
}

}  // namespace allot
