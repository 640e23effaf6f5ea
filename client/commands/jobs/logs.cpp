#include "client/commands/entries.h"
#include "client/options/job_refs.h"
#include "client/output/job_output.h"
#include "common/model/try.h"

namespace allot {
namespace {

class LogsCommand : public Command {
  Usage usage() override {
    return {
        .operands = "JOB...",
        .description =
            "It reads the file that the job writes, on the job's node if this host does not have it. Several jobs "
            "or tasks come one after the other, each under its id.",
        .options = {honoured("-f --follow", "", "Wait for the start, and print until the end", assign(follow_, true)),
                    honoured("-e --error", "", "Print the file of --error instead", assign(stream_, Stream::error))},
        .examples = {{"allot logs -f 12"}, {"allot logs 12_3", "One task of an array"}}};
  }

  Result<int> run(const CommandLine& line) override {
    const std::vector<JobRef> jobs = TRY(required_job_refs(line.operands));
    return print_job_output(client_, jobs, stream_, follow_);
  }

  Client client_;
  Stream stream_ = Stream::output;
  bool follow_ = false;
};

}  // namespace

CommandEntry logs_command() { return command<LogsCommand>("logs", "Print a job's output"); }

}  // namespace allot
