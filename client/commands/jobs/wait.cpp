#include "client/commands/entries.h"
#include "client/commands/jobs/watch.h"
#include "client/options/job_refs.h"
#include "common/model/try.h"

namespace allot {
namespace {

class WaitCommand : public Command {
  Usage usage() override {
    return {.operands = "JOB...",
            .description =
                "It exits with the job's code, or 128 plus its signal. For several jobs or an array it exits "
                "with 1 if any did not complete, and shows a progress bar on a terminal.",
            .examples = {{"allot wait 12 && echo done"}, {"allot wait 12_[1-10]", "Only some tasks of an array"}}};
  }

  Result<int> run(const CommandLine& line) override {
    Client client;
    return watch_jobs(client, TRY(required_job_refs(line.operands)));
  }
};

}  // namespace

CommandEntry wait_command() { return command<WaitCommand>("wait", "Wait for jobs to finish"); }

}  // namespace allot
