#include <algorithm>

#include "client/dialects/htcondor/commands/ad_printer.h"
#include "client/dialects/htcondor/commands/entries.h"
#include "client/dialects/htcondor/commands/job_ad.h"
#include "client/dialects/htcondor/request/cluster.h"
#include "client/dialects/htcondor/request/event_log.h"
#include "client/dialects/htcondor/request/proc.h"
#include "client/output/console.h"
#include "common/model/try.h"
#include "common/options/help.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/text/lists.h"
#include "common/text/strings.h"

namespace allot::htcondor {
namespace {

Job own_job(JobId id, JobId cluster, JobRequest request) {
  return {.id = id,
          .batch = cluster,
          .owner = {.uid = own_uid(), .name = find_account(own_uid()).value_or(Account{}).name},
          .submitted = wall_clock(),
          .submit_host = host_name(),
          .request = std::move(request)};
}

// The ads of all the procs, were they cluster 1.
std::string ads_text(const Submission& submission) {
  std::string text;
  JobId next{1};
  for (const JobRequest& request : submission.jobs) {
    JobView view{.job = own_job(next, JobId{1}, request), .time_limit = request.demand.time_limit};
    view.tasks = {{.tasks = TaskSet{view.job.tasks()}, .state = request.hold ? State::held : State::pending}};
    for_each_row(view, Rows::per_task, [&](const TaskRow& row) { text += long_form(job_ad(row)) + '\n'; });
    next = view.job.tasks().end();
  }
  return text;
}

class Submit : public CondorCommand {
  Usage usage() override {
    const auto adding = [this](std::string_view start) -> Handler {
      return effect(
          [this, start](const Given& given) { additions_.appended.push_back(std::string{start} + given.value()); });
    };
    const Handler queue = effect([this](const Given& given) { additions_.queue = join(given.values, " "); });
    return {.operands = "[KEY=VALUE...] [FILE]",
            .description = "With no FILE, it reads standard input. The file overrides a KEY=VALUE.",
            .syntax = condor_syntax,
            .options = {honoured("-append -a", "KEY=VALUE", "Override the file", adding("")),
                        honoured("-batch-name", "NAME", "Name the jobs", adding("batch_name = ")),
                        honoured("-queue", "[WORD...]", "The queue statement, for a file that has none", queue),
                        honoured("-file", "FILE", "The submit file", store(file_)),
                        honoured("-terse", "", "Print only the first and last ids", assign(terse_, true)),
                        honoured("-maxjobs", "N", "Refuse more jobs than this", store_count(most_jobs_)),
                        honoured("-disable", "", "Do not check that the program and its directory exist",
                                 assign(checks_files_, false)),
                        honoured("-dry-run -dump", "FILE", "Only write the jobs' ads, with - to standard output",
                                 store(dry_run_)),
                        honoured("-capabilities", "", "Only list the commands of a submit file",
                                 assign(lists_commands_, true)),
                        warned("-verbose -debug", "", "use -dry-run to see the jobs' ads"),
                        warned("-single-cluster -factory -unused", "",
                               "a file is always one cluster, and unused lines always draw a warning"),
                        warned("-spool", "", "files are read and written in place"),
                        refused("-interactive", "", "use allot run"), other_pools()},
            .examples = {{"condor_submit job.sub"}, {"condor_submit -a request_cpus=4 job.sub -queue 10"}}};
  }

  Result<int> run(const CommandLine& line) override {
    if (lists_commands_) {
      Macros macros;
      const ProcBuilder procs{macros, false};
      print_text(help_markdown("Submit files", "Letter case does not matter, and +NAME is my.NAME",
                               {.options = procs.commands()}));
      return 0;
    }
    for (const std::string& operand : line.operands) {
      if (operand.contains('=') && !path_exists(operand)) {
        additions_.before.push_back(operand);
      } else if (std::exchange(file_, operand)) {
        return bad_usage("only one submit file can be given");
      }
    }
    const bool needs_no_file =
        !file_ && additions_.queue && !(additions_.before.empty() && additions_.appended.empty());
    const Script script = needs_no_file ? Script{.name = "the command line"} : TRY(read_script(file_.value_or("-")));
    Submission submission =
        complete_translation(TRY(find_dialect("htcondor")), TRY(translate(script, additions_, checks_files_)));
    const auto count = summed<std::uint64_t>(submission.jobs, &JobRequest::task_count);
    if (most_jobs_ > 0 && count > most_jobs_) {
      return fail("{} jobs are more than -maxjobs allows", count);
    }
    if (count > 0) {
      TRY(dry_run_ ? describe(submission, count) : submit(std::move(submission), count));
    }
    return 0;
  }

  Result<> describe(const Submission& submission, std::uint64_t count) const {
    TRY(validate(submission));
    if (*dry_run_ == "-") {
      print_text(ads_text(submission));
    } else {
      TRY(replace_file(*dry_run_, ads_text(submission), 0644));
    }
    print_line("{} job(s) dry-run to cluster 1.", count);
    return {};
  }

  // Readers of a log expect a job's submission before its start. So a job with a log is put off until that is written,
  // but only for a while: it must run even if this command gets no further.
  Result<> submit(Submission submission, std::uint64_t count) const {
    const std::vector<JobRequest> requests = submission.jobs;
    const Time put_off_until = wall_clock() + std::chrono::seconds{10} + std::chrono::milliseconds{requests.size()};
    const auto is_put_off = [&](const JobRequest& job) {
      return !job.launch.notes.empty() && !job.hold && job.begin.value_or(Time{}) < put_off_until;
    };
    for (JobRequest& job : submission.jobs) {
      job.begin = is_put_off(job) ? put_off_until : job.begin;
    }
    Client client;
    const auto announce = [&](const api::Submitted& accepted) {
      log_submission(requests, accepted);
      for (std::size_t at = 0; at < requests.size() && wall_clock() < put_off_until; ++at) {
        const api::EditJob resume{.job = {accepted.ids.at(at)}, .begin = requests[at].begin.value_or(Time{})};
        if (is_put_off(requests[at]) && !client.call(resume)) {
          break;
        }
      }
      const JobId cluster = accepted.ids.front();
      if (terse_) {
        print_line("{0}.0 - {0}.{1}", cluster, count - 1);
      } else {
        print_line("Submitting job(s){}\n{} job(s) submitted to cluster {}.", std::string(count, '.'), count, cluster);
      }
    };
    TRY(submit_and_announce(client, std::move(submission), announce));
    return {};
  }

  static void log_submission(const std::vector<JobRequest>& requests, const api::Submitted& submitted) {
    const JobId cluster = submitted.ids.front();
    Result<> logged;
    for (std::size_t at = 0; at < requests.size() && logged; ++at) {
      const Job job = own_job(submitted.ids.at(at), cluster, requests[at]);
      logged = log_event(job, TaskSet{job.tasks()}, {0, fmt::format("Job submitted from host: <{}>", job.submit_host)});
    }
    if (!logged) {
      warn(logged.error().line());
    }
  }

  Additions additions_;
  std::optional<std::string> file_;
  std::optional<std::string> dry_run_;
  std::uint32_t most_jobs_ = 0;
  bool terse_ = false;
  bool checks_files_ = true;
  bool lists_commands_ = false;
};

}  // namespace

int CondorCommand::report(const Error& error) {
  tell("ERROR: " + error.line());
  return 1;
}

Option other_pools() { return refused("-name -pool -remote -addr", "NAME", "there is one pool; ALLOT_DIR chooses it"); }

CommandEntry submit_entry() { return command<Submit>("condor_submit", "Submit the jobs of a submit file"); }

}  // namespace allot::htcondor
