#include "client/commands/entries.h"
#include "client/library/cluster.h"
#include "client/library/jobs.h"
#include "client/options/job_refs.h"
#include "client/options/request_options.h"
#include "client/output/console.h"
#include "common/model/try.h"
#include "common/text/units.h"

namespace allot {
namespace {

// Does one thing to several jobs, says nothing of those where it worked, and a line for each of the others.
class ControlCommand : public Command {
 public:
  // `help` has the description and the examples.
  ControlCommand(api::Action action, Usage help) : control_{.action = action}, help_(std::move(help)) {}

 private:
  Usage usage() override {
    Usage usage = help_;
    usage.operands = control_.action == api::Action::extend ? "JOB... DURATION" : "JOB...";
    if (control_.action == api::Action::cancel) {
      usage.options = {
          honoured("-s --signal", "SIGNAL", "Only send this signal", call(*this, &ControlCommand::set_signal))};
    }
    if (control_.action == api::Action::cancel || control_.action == api::Action::requeue) {
      usage.options.push_back(
          honoured("--force", "", "Do not wait for a node that is down", assign(control_.force, true)));
    }
    if (control_.action == api::Action::requeue) {
      usage.options.push_back(
          honoured("--failed", "", "Only the tasks that ran and did not succeed", assign(control_.only_failed, true)));
      usage.options.push_back(honoured("-m --memory --mem", "SIZE", "With --failed: this much on each node from now on",
                                       store(control_.memory, [](std::string_view text) { return parse_size(text); })));
      usage.options.push_back(honoured("-t --time", "DURATION", "With --failed: this time limit from now on",
                                       call(*this, &ControlCommand::set_time_limit)));
    }
    usage.options.push_back(honoured("--mine", "", "All your jobs that wait or run", assign(mine_, true)));
    return usage;
  }

  Result<> set_signal(std::string_view name) {
    control_.signal = static_cast<std::uint32_t>(TRY(parse_signal(name)));
    control_.action = api::Action::signal;
    return {};
  }

  Result<> set_time_limit(std::string_view text) {
    control_.time_limit = TRY(parse_time_limit(text)).value_or(Duration{});
    return {};
  }

  Result<int> run(const CommandLine& line) override {
    Words operands = line.operands;
    if (control_.action == api::Action::extend) {
      if (operands.size() < (mine_ ? 1 : 2)) {
        return bad_usage("name a job, and how much longer it may run", "as in `allot extend 12 2h`");
      }
      control_.extension =
          TRY(parse_duration(std::string_view{operands.back()}.substr(operands.back().starts_with('+') ? 1 : 0)));
      operands.pop_back();
    }
    if (mine_ && !operands.empty()) {
      return bad_usage("--mine takes the place of job ids");
    }
    const bool takes_steps = control_.action == api::Action::cancel || control_.action == api::Action::signal;
    const std::vector<StepRef> steps = takes_steps ? take_step_refs(operands) : std::vector<StepRef>{};
    control_.jobs = TRY(mine_ ? own_jobs() : steps.empty() ? required_job_refs(operands) : parse_job_refs(operands));
    int status = stop_steps(steps);
    if (control_.jobs.empty()) {
      return status;
    }
    const api::Verdicts reply = TRY(client_.call(control_));
    for (const api::Verdict& verdict : reply.verdicts) {
      if (verdict.error && (!mine_ || verdict.error->fault != Fault::finished)) {
        complain(verdict.error->line());
        status = 1;
      } else if (!verdict.delay.empty()) {
        complain(verdict.delay);
      }
    }
    return status;
  }

  int stop_steps(const std::vector<StepRef>& steps) {
    int status = 0;
    for (const auto& [job, step] : steps) {
      if (const auto stopped = client_.call(api::StopStep{.job = job, .step = step, .signal = control_.signal});
          !stopped) {
        complain(stopped.error().line());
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
      case api::Action::resume:
        return tally.suspended > 0;
      default:
        return tally.running > 0;
    }
  }

  Client client_;
  api::Control control_;
  Usage help_;
  bool mine_ = false;
};

}  // namespace

std::vector<CommandEntry> control_commands() {
  using enum api::Action;
  return {
      command<ControlCommand>(
          "cancel", "End jobs, or take them out of the queue", cancel,
          Usage{.description = "Every process of a running job gets SIGTERM, and after a grace period SIGKILL.",
                .examples = {{"allot cancel 12 13"},
                             {"allot cancel 12_[50-100]", "Part of an array"},
                             {"allot cancel --signal USR1 12", "Ask for a checkpoint"},
                             {"allot cancel 12.0", "One step"}}}),
      command<ControlCommand>("hold", "Keep waiting jobs from starting", hold,
                              Usage{.description = "Tasks that run already go on.", .examples = {{"allot hold 12"}}}),
      command<ControlCommand>("release", "Let held jobs start", release, Usage{.examples = {{"allot release 12"}}}),
      command<ControlCommand>(
          "requeue", "Stop jobs and queue them again", requeue,
          Usage{.description = "A job keeps its id, and its new output is added to the old. If its node is "
                               "unreachable, this is your word that it no longer runs there.",
                .examples = {{"allot requeue 12"},
                             {"allot requeue 12 --failed --memory 16G", "Those of an array that failed"}}}),
      command<ControlCommand>(
          "suspend", "Pause running jobs", suspend,
          Usage{.description = "A job keeps all that it holds, and is charged for it. Its time limit pauses too.",
                .examples = {{"allot suspend 12"}}}),
      command<ControlCommand>("continue", "Let suspended jobs go on", resume,
                              Usage{.examples = {{"allot continue 12"}}}),
      command<ControlCommand>(
          "extend", "Give running jobs more time", api::Action::extend,
          Usage{.description = "Within their queue's limit, and only where that delays no job that waits.",
                .examples = {{"allot extend 12 2h"}}}),
  };
}

}  // namespace allot
