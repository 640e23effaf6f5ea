#include "client/commands/entries.h"
#include "client/library/jobs.h"
#include "client/library/task_rows.h"
#include "client/options/job_refs.h"
#include "client/options/request_options.h"
#include "common/model/try.h"

namespace allot {
namespace {

template <class T>
std::optional<T> if_changed(const T& before, const T& after) {
  return before == after ? std::nullopt : std::optional{after};
}

class EditCommand : public Command {
  Usage usage() override {
    return {.operands = "JOB...",
            .description =
                "What you do not name stays as it is. Of a running job only the name and time limit can change, and "
                "only an admin can raise the limit.",
            .reads_directives = true,
            .options = options(),
            .examples = {{"allot edit 12 --time 2h --memory 8G"}, {"allot edit 12 --array-limit 50"}}};
  }

  Options options() {
    return request_.resources() + request_.placement() + request_.ordering() +
           section("In the queue", {honoured("--no-after", "", "Wait for no other job",
                                             assign(request_.job.dependencies, std::vector<Dependency>{})),
                                    honoured("--array-limit", "N", "Tasks that may run at once; 0 for any number",
                                             store_count(array_limit_))});
  }

  Result<int> run(const CommandLine& line) override {
    const std::vector<JobRef> jobs = TRY(required_job_refs(line.operands));
    if (line.given.empty()) {
      return bad_usage("say what to change", "see `allot edit --help`");
    }
    Client client;
    std::vector<api::EditJob> edits;
    for (const JobRef& job : jobs) {
      const std::vector<JobView> views = TRY(find_jobs(client, {job}, api::Detail::summary));
      if (views.empty()) {
        return fail(unknown_job(job));
      }
      JobRequest before = views.front().job.request;
      before.demand = demand_to_edit(views.front());
      edits.push_back(TRY(edit_for(job, before, line)));
    }
    for (const api::EditJob& edit : edits) {
      TRY(client.call(edit));
    }
    return 0;
  }

  Result<api::EditJob> edit_for(const JobRef& job, const JobRequest& before, const CommandLine& line) {
    Remarks remarks;
    request_.begin(before);
    request_.job.labels.clear();
    TRY(request_.apply(options(), line.given, remarks));
    const JobRequest& after = request_.job;

    api::EditJob edit{.job = job,
                      .name = if_changed(before.name, after.name),
                      .account = if_changed(before.account, after.account),
                      .priority = if_changed(before.priority, after.priority),
                      .begin = before.begin == after.begin ? std::nullopt : after.begin,
                      .array_limit = array_limit_,
                      .labels = after.labels};
    // The time limit is sent separately, since it is the one part of a demand that can change while a job runs.
    if (line.find("-t --time") != nullptr) {
      edit.time_limit = after.demand.time_limit.value_or(Duration{});
    }
    Demand unchanged = before.demand;
    unchanged.time_limit = after.demand.time_limit;
    edit.demand = if_changed(unchanged, after.demand);
    if (line.find("--no-after --after --after-failure --after-end --after-start --after-each") != nullptr) {
      edit.dependencies = after.dependencies;
    }
    return edit;
  }

  RequestOptions request_;
  std::optional<std::uint32_t> array_limit_;
};

}  // namespace

CommandEntry edit_command() { return command<EditCommand>("edit", "Change what a job asks for"); }

}  // namespace allot
