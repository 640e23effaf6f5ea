#include "client/commands/entries.h"
#include "client/commands/reach/forwarder.h"
#include "client/commands/reach/helper_step.h"
#include "client/output/console.h"
#include "common/model/try.h"
#include "common/system/tcp.h"
#include "common/text/strings.h"

namespace allot {
namespace {

class ForwardCommand : public Command {
  Usage usage() override {
    return {.operands = "JOB [LOCAL:]PORT",
            .description =
                "Until it is interrupted, your connections to 127.0.0.1:LOCAL of this host go to that port "
                "on the loopback address of the job's first node. Other users' are refused. JOB is an id or "
                "a name. LOCAL is PORT unless you give it, and 0 takes any that is free.",
            .examples = {{"allot forward 12 6006:6006", "TensorBoard, at http://127.0.0.1:6006"}}};
  }

  Result<int> run(const CommandLine& line) override {
    if (line.operands.size() != 2) {
      return bad_usage("name a job and a port", "for example `allot forward 12 6006:6006`");
    }
    const Words ports = split(line.operands.back(), ':');
    const Result<std::uint16_t> local = parse_port(ports.empty() ? "" : ports.front());
    const Result<std::uint16_t> remote = parse_port(ports.empty() ? "" : ports.back());
    if (ports.size() > 2 || !local || remote.value_or(0) == 0) {
      return bad_usage(fmt::format("{} is not LOCAL:PORT", in_quotes(line.operands.back())),
                       "give two ports up to 65535, such as 8080:80");
    }
    const ListedTask task = TRY(find_task_to_reach(line.operands.front()));
    const Run& run = task.view.run.value();
    const std::string name = task.job.task_name(run.id.task);
    const Fd listener = TRY(listen_on_loopback(*local));
    const ForwardingEnd end = TRY(forward_connections(listener, task, std::to_string(*remote), [&] {
      print_line("{} leads to port {} of job {} on {}", local_address_of(listener.get()).text(), *remote, name,
                 run.placement.front().node);
      flush_output();
    }));
    if (end.of_job) {
      return fail("job {} has ended{}{}", name, end.of_job->succeeded() ? "" : ": ", end.of_job->reason());
    }
    return 0;
  }
};

}  // namespace

CommandEntry forward_command() { return command<ForwardCommand>("forward", "Reach a port of a running job"); }

}  // namespace allot
