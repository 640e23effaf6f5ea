#include "client/commands/entries.h"
#include "client/library/cluster.h"
#include "client/library/jobs.h"
#include "client/options/job_refs.h"
#include "client/output/console.h"
#include "common/model/try.h"
#include "common/text/units.h"

namespace allot {
namespace {

// Does one thing to several jobs, says nothing of those where it worked, and a line for each of the others.
class ControlCommand : public Command {
 protected:
  explicit ControlCommand(api::Action action) : control_{.action = action} {}

  Usage control_usage(std::string_view description, std::vector<Example> examples, Options own = {}) {
    return {.operands = "JOB...",
            .description = description,
            .options =
                std::move(own) + Options{honoured("--mine", "", "All your jobs that wait or run", assign(mine_, true))},
            .examples = std::move(examples)};
  }

  Handler signal_instead() {
    return [this](const Given& given) -> Result<> {
      control_.signal = static_cast<std::uint32_t>(TRY(parse_signal(given.value())));
      control_.action = api::Action::signal;
      return {};
    };
  }

 private:
  Result<int> run(const CommandLine& line) override {
    if (mine_ && !line.operands.empty()) {
      return bad_usage("--mine takes the place of job ids");
    }
    control_.jobs = TRY(mine_ ? own_jobs() : required_job_refs(line.operands));
    if (control_.jobs.empty()) {
      return 0;
    }
    int status = 0;
    const api::Verdicts reply = TRY(client_.call(control_));
    for (const api::Verdict& verdict : reply.verdicts) {
      if (verdict.error && (!mine_ || verdict.error->fault != Fault::finished)) {
        complain(verdict.error->line());
        status = 1;
      }
    }
    return status;
  }

  Result<std::vector<JobRef>> own_jobs() {
    const std::string user = TRY(caller_name(client_));
    std::vector<JobRef> jobs;
    TRY(for_each_job(client_, {.users = {user}, .detail = api::Detail::summary}, [&](const JobView& view) {
      if (applies_to(view.tally)) {
        jobs.push_back({.id = view.job.id});
      }
    }));
    return jobs;
  }

  [[nodiscard]] bool applies_to(const Tally& tally) const {
    switch (control_.action) {
      case api::Action::cancel:
        return true;
      case api::Action::hold:
        return tally.pending > 0;
      case api::Action::release:
        return tally.held > 0;
      default:
        return tally.running > 0;
    }
  }

  Client client_;
  api::Control control_;
  bool mine_ = false;
};

struct CancelCommand : ControlCommand {
  CancelCommand() : ControlCommand(api::Action::cancel) {}
  Usage usage() override {
    return control_usage("Every process of a running job gets SIGTERM, and after a grace period SIGKILL.",
                         {{"allot cancel 12 13"},
                          {"allot cancel 12_[50-100]", "Part of an array"},
                          {"allot cancel --signal USR1 12", "Ask for a checkpoint"}},
                         {honoured("-s --signal", "SIGNAL", "Only send this signal", signal_instead())});
  }
};

struct HoldCommand : ControlCommand {
  HoldCommand() : ControlCommand(api::Action::hold) {}
  Usage usage() override { return control_usage("Tasks that run already go on.", {{"allot hold 12"}}); }
};

struct ReleaseCommand : ControlCommand {
  ReleaseCommand() : ControlCommand(api::Action::release) {}
  Usage usage() override { return control_usage("", {{"allot release 12"}}); }
};

struct RequeueCommand : ControlCommand {
  RequeueCommand() : ControlCommand(api::Action::requeue) {}
  Usage usage() override {
    return control_usage("A job keeps its id, and its new output is added to the old.", {{"allot requeue 12"}});
  }
};

}  // namespace

std::vector<CommandEntry> control_commands() {
  return {
      command<CancelCommand>("cancel", "End jobs, or take them out of the queue"),
      command<HoldCommand>("hold", "Keep waiting jobs from starting"),
      command<ReleaseCommand>("release", "Let held jobs start"),
      command<RequeueCommand>("requeue", "Stop jobs and queue them again"),
  };
}

}  // namespace allot
