#include "client/dialects/gridengine/commands.h"
#include "client/dialects/gridengine/submit/request.h"
#include "client/library/jobs.h"
#include "client/library/task_rows.h"
#include "client/output/console.h"
#include "common/model/try.h"
#include "common/text/strings.h"

namespace allot::gridengine {
namespace {

std::string ending_line(const TaskRow& row) {
  const std::string id =
      row.index() ? fmt::format("{}.{}", row.job().id, *row.index()) : fmt::format("{}", row.job().id);
  const Outcome& outcome = *row.view->outcome;
  return outcome.ending == Ending::exited ? fmt::format("Job {} exited with exit code {}.", id, outcome.shell_status())
                                          : fmt::format("Job {} ended: {}", id, printable(outcome.reason()));
}

class Qsub : public Command {
  Usage usage() override {
    return {
        .operands = "[SCRIPT [ARG...]]",
        .description =
            "The command line overrides the script's #$ lines, and those override .sge_request here and in your home.",
        .syntax = {.style = Style::words, .stops_at_operand = true},
        .reads_directives = true,
        .options = request_.options(),
        .examples = {{"qsub -cwd -pe smp 4 -l h_rt=2:00:00,h_vmem=2G job.sh"}, {"qsub -t 1-100 -tc 10 sweep.sh"}}};
  }

  Result<int> run(const CommandLine& line) override {
    Translation translation = TRY(request_.translate_operands(line));
    const JobRequest job = translation.submission.jobs.front();
    const std::string name = job.name.empty() ? translation.default_name : job.name;
    const Result<api::Submitted> submitted =
        request_.verify
            ? check_translation(client_, &dialect(), std::move(translation))
            : submit_translation(client_, &dialect(), std::move(translation),
                                 [&](const api::Submitted& accepted) { announce(accepted.ids.front(), job, name); });
    if (!submitted) {
      tell("Unable to run job: " + submitted.error().line());
      tell("Exiting.");
      return 1;
    }
    if (request_.verify) {
      print_line("verification: found suitable queue(s)");
      return 0;
    }
    const std::vector<JobRef> jobs = refs_to(submitted->ids);
    client_.persist();  // or the job would be left queued
    if (request_.now &&
        !TRY(client_.call(api::Await{.jobs = jobs, .until = api::Until::started, .timeout = now_option_timeout}))
             .reached) {
      TRY(client_.call(api::Control{.action = api::Action::cancel, .jobs = jobs}));
      return fail("Your qsub request could not be scheduled, try again later.");
    }
    return request_.sync ? await_end(jobs) : 0;
  }

  void announce(JobId id, const JobRequest& job, const std::string& name) const {
    std::string tasks;
    if (job.array) {
      const Stride span = request_.task_span();
      tasks = fmt::format(".{}-{}:{}", span.first, span.last, span.step);
    }
    if (request_.terse) {
      print_line("{}{}", id, tasks);
    } else {
      print_line("Your job{} {}{} (\"{}\") has been submitted", job.array ? "-array" : "", id, tasks, printable(name));
    }
  }

  // The status is that of the first task that failed.
  Result<int> await_end(const std::vector<JobRef>& jobs) {
    TRY(wait_for_jobs(client_, jobs));
    int status = 0;
    TRY(for_each_row(client_, {.jobs = jobs}, Rows::per_task, [&](const TaskRow& row) {
      if (row.view->outcome) {
        print_line("{}", ending_line(row));
        status = status != 0 ? status : row.view->outcome->shell_status();
      }
    }));
    return status;
  }

  Client client_;
  Request request_;
};

}  // namespace

CommandEntry qsub_command() { return command<Qsub>("qsub", "Submit a script or a command"); }

}  // namespace allot::gridengine
